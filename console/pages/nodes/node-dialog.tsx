import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { NodeSchedule, Slot } from "../../../src/model/schemas/insights.ts";
import type { AllowedOnNode } from "../../../src/model/schemas/node.ts";
import type { NodeTrouble } from "../../../src/model/schemas/quarantine.ts";
import { client, insights } from "../../api/client.ts";
import { Action } from "../../ui/action.tsx";
import { addressOf, jobAddress } from "../../ui/address.ts";
import { amountOf, namesIn, resourceName, showAmount, showResources } from "../../ui/amounts.ts";
import { Dialog } from "../../ui/dialog.tsx";
import { Facts, pairsOf, Tags } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { Relative } from "../../ui/time.tsx";
import { allGpus, showGpus } from "./gpu-counts.ts";
import type { NodeName } from "./node-address.ts";
import { slotAddress } from "./node-usage.ts";

const EVIDENCE: readonly Column<NodeTrouble["evidence"][number]>[] = [
  { name: "Failed here", kind: "name", cell: ({ job, name }) => <Link href={jobAddress(job)}>{name}</Link> },
  { name: "Owner", needs: "wide", cell: ({ owner }) => owner },
  {
    name: "Why",
    kind: "fill",
    needs: "wide",
    cell: ({ reason, exitCode }) => (exitCode ? `${reason}, exit code ${exitCode}` : reason),
  },
  { name: "When", kind: "number", cell: ({ failedAt }) => <Relative at={failedAt} /> },
];

/** The dialog fetches its own node, which need not be on the page behind it. */
export function NodeDialog({ cluster, name, onClose }: NodeName & { onClose: () => void }): ReactNode {
  const reference = `${cluster}/${name}`;
  const query = useQuery({
    queryKey: ["node", reference],
    async queryFn() {
      const [{ items }, { actions }] = await Promise.all([
        insights.schedule(cluster, { node: name }),
        insights.allowedOnNode(reference),
      ]);
      return { schedule: items[0], actions };
    },
  });
  return (
    <Dialog title={name} onClose={onClose}>
      <Loaded query={query}>
        {({ schedule, actions }) => (
          <>
            {schedule && <NodeDetails {...schedule} />}
            <NodeActions reference={reference} actions={actions} />
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function NodeDetails({ node: { metadata, status }, running, reserved, gpus, hindrance }: NodeSchedule): ReactNode {
  const { trouble } = status;
  const slots = reserved ? [...running, reserved] : running;
  const use = namesIn(status.capacity)
    .filter((name) => name !== "gpu")
    .map((name) => [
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
    { name: "Queue", kind: "short", needs: "wide", cell: ({ queue }) => <span title={queue}>{queue}</span> },
    { name: "Holds", kind: "fill wrap muted", needs: "wide", cell: ({ resources }) => showResources(resources) },
    { name: "Ends by", kind: "number", cell: ({ endAt }) => (endAt ? <Relative at={endAt} due /> : "not known") },
  ];
  const why = hindrance && hindrance.message !== status.message && hindrance.message;
  return (
    <div className="node-details">
      <Facts
        facts={{
          State: (
            <>
              <State state={status.state} />
              {status.message && <p className="muted">{status.message}</p>}
            </>
          ),
          "Bad since": trouble && <Relative at={trouble.since} />,
          "Bad until": trouble?.until && <Relative at={trouble.until} due />,
          Cluster: metadata.cluster,
          "GPU model": [...new Set(status.gpus.flatMap(({ model }) => model ?? []))].join(", "),
          GPUs: allGpus(gpus) > 0 && `${showGpus(gpus)}${why ? `: ${why}` : ""}`,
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
    </div>
  );
}

function NodeActions({ reference, actions }: AllowedOnNode & { reference: string }): ReactNode {
  return (
    <footer>
      <Link href={addressOf("/jobs", { node: reference })} className="button">
        Jobs that ran here
      </Link>
      {actions.includes("drain") && (
        <Action
          name="Drain"
          question={{ title: "Drain this node?", yes: "Drain it" }}
          run={() => client.drainNode(reference)}
        >
          <p>It is given no new work until it is restored. What runs there goes on.</p>
        </Action>
      )}
      {actions.includes("restore") && <Action name="Restore" run={() => client.restoreNode(reference)} />}
    </footer>
  );
}
