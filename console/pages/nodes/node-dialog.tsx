import type { ReactNode } from "react";
import { Link } from "wouter";
import type { NodeSchedule, Slot } from "../../../src/model/schemas/insights.ts";
import type { NodeTrouble } from "../../../src/model/schemas/quarantine.ts";
import { client } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { addressOf, jobAddress } from "../../ui/address.ts";
import { amountOf, namesIn, resourceName, showAmount, showResources } from "../../ui/amounts.ts";
import { Dialog } from "../../ui/dialog.tsx";
import { Facts, pairsOf, Tags } from "../../ui/layout.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";
import { slotAddress } from "./node-usage.ts";

const EVIDENCE: readonly Column<NodeTrouble["evidence"][number]>[] = [
  { name: "Failed here", kind: "name", cell: ({ job, name }) => <Link href={jobAddress(job)}>{name}</Link> },
  { name: "Owner", needs: "wide", cell: ({ owner }) => owner },
  {
    name: "Why",
    kind: "fill",
    cell: ({ reason, exitCode }) => (exitCode ? `${reason}, exit code ${exitCode}` : reason),
  },
  { name: "When", kind: "number", cell: ({ failedAt }) => <Relative at={failedAt} /> },
];

interface NodeDialogProps {
  schedule: NodeSchedule;
  mayChange: boolean;
  onClose: () => void;
}

export function NodeDialog({ schedule: { node, running, reserved }, mayChange, onClose }: NodeDialogProps): ReactNode {
  const { metadata, status } = node;
  const { trouble } = status;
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
    { name: "Holds", kind: "fill muted", needs: "wide", cell: ({ resources }) => showResources(resources) },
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
          "Bad until": trouble?.until && <Relative at={trouble.until} due />,
          "GPU model": [...new Set(status.gpus.flatMap(({ model }) => model ?? []))].join(", "),
          ...Object.fromEntries(use),
          Labels: Object.keys(metadata.labels).length > 0 && <Tags tags={pairsOf(metadata.labels)} />,
        }}
      />
      {trouble?.evidence[0] && (
        <Table label="Evidence against this node" columns={EVIDENCE} rows={trouble.evidence} keyOf={({ job }) => job} />
      )}
      {slots.length > 0 && (
        <Table label="Work on this node" columns={columns} rows={slots} keyOf={(slot) => slots.indexOf(slot)} />
      )}
      <footer>
        <Link href={addressOf("/jobs", { node: metadata.name })} className="button">
          Jobs that ran here
        </Link>
        {mayChange &&
          (status.state === "Draining" || trouble?.cause === "Failures" ? (
            <Action name="Restore" run={() => client.restoreNode(reference)} />
          ) : (
            <Action name="Drain" run={() => client.drainNode(reference)} />
          ))}
      </footer>
    </Dialog>
  );
}
