import type { ReactNode } from "react";
import { Link } from "wouter";
import type { NodeSchedule, Slot } from "../../../src/model/schemas/insights.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { addressOf } from "../../ui/address.ts";
import { amountOf, namesIn, resourceName, showAmount, showResources } from "../../ui/amounts.ts";
import { Dialog } from "../../ui/dialog.tsx";
import { Facts, pairsOf, Tags } from "../../ui/layout.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";
import { slotAddress } from "./node-usage.ts";

interface NodeDialogProps {
  schedule: NodeSchedule;
  mayChange: boolean;
  onClose: () => void;
}

export function NodeDialog({ schedule: { node, running, reserved }, mayChange, onClose }: NodeDialogProps): ReactNode {
  const { metadata, status } = node;
  const reference = `${metadata.cluster}/${metadata.name}`;
  const slots = reserved ? [...running, reserved] : running;
  const use = namesIn(status.capacity).map((name) => [
    resourceName(name),
    `${showAmount(name, amountOf(status.used, name))} of ${showAmount(name, amountOf(status.capacity, name))} used`,
  ]);
  const columns: Column<Slot>[] = [
    { name: "Work", kind: "name", cell: (slot) => <Link href={slotAddress(slot)}>{slot.name}</Link> },
    {
      name: "State",
      cell: (slot) =>
        slot === reserved ? (
          <State state="Reserved" />
        ) : (
          <State state={slot.backfilled ? "Backfilled" : "Running"} tone="active" />
        ),
    },
    { name: "Holds", kind: "fill wide muted", cell: ({ resources }) => showResources(resources) },
    { name: "Ends by", kind: "number", cell: ({ endAt }) => (endAt ? <Relative at={endAt} due /> : "not known") },
  ];
  return (
    <Dialog title={metadata.name} onClose={onClose}>
      <Facts
        facts={{
          State: (
            <>
              <State state={status.state} /> {status.message}
            </>
          ),
          "GPU model": [...new Set(status.gpus.flatMap(({ model }) => model ?? []))].join(", "),
          ...Object.fromEntries(use),
          Labels: Object.keys(metadata.labels).length > 0 && <Tags tags={pairsOf(metadata.labels)} />,
        }}
      />
      {slots.length > 0 && (
        <Table label="Work on this node" columns={columns} rows={slots} keyOf={(slot) => slots.indexOf(slot)} />
      )}
      <footer>
        <Link href={addressOf("/jobs", { node: metadata.name })} className="button">
          Jobs that ran here
        </Link>
        {mayChange &&
          (status.state === "Draining" ? (
            <Action name="Restore" run={() => client.restoreNode(reference)} />
          ) : (
            <Action name="Drain" run={() => client.drainNode(reference)} />
          ))}
      </footer>
    </Dialog>
  );
}
