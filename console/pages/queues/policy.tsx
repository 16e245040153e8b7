import type { ReactNode } from "react";
import { Link } from "wouter";
import {
  factsOfAllQueues,
  factsOfDefaults,
  RECLAIM_FROM_WORDS,
  showCeiling,
  showConverted,
  showIdleGpus,
  showNodeGroup,
  showPriority,
  showSelectors,
} from "../../../src/model/queue-wording.ts";
import type { Queue } from "../../../src/model/schemas/queue.ts";
import { addressOf } from "../../ui/address.ts";
import { amountOf, withUnit } from "../../ui/amounts.ts";
import { Facts, Panel } from "../../ui/layout.tsx";
import { State } from "../../ui/state.tsx";

/** Formats a queue's limits. A limit of 0 is a limit too, so none is left out. */
function limits(resources: Readonly<Record<string, string>> = {}): string {
  return Object.keys(resources)
    .map((name) => withUnit(name, amountOf(resources, name)))
    .join(" · ");
}

export function Policy({ queue: { metadata, spec, status } }: { queue: Queue }): ReactNode {
  const links = (
    <>
      <Link href={addressOf("/jobs", { queue: metadata.name })}>Its jobs</Link>
      <Link href="/queues">All queues</Link>
    </>
  );
  return (
    <Panel title={metadata.name} note={metadata.name.includes(".") && "inherits the rest"} actions={links}>
      <Facts
        facts={{
          State: <State state={status.state} />,
          Min: limits(spec.min),
          Max: limits(spec.max) || "No limit",
          Keeps: limits(spec.keep),
          "Gives out only": spec.resources && (spec.resources.join(", ") || "Nothing"),
          ...Object.fromEntries(
            (spec.nodeGroups ?? []).map((group) => [
              `In ${group.name}`,
              showNodeGroup(group, status.usedByNodeGroup?.[group.name]),
            ]),
          ),
          "Max per user": limits(spec.perUser?.max),
          "Jobs at once": spec.maxRunningJobs,
          "Jobs per user": spec.perUser?.maxRunningJobs,
          ...Object.fromEntries(
            (spec.limits ?? []).map((limit) => [`For ${limit.for.join(", ")}`, showCeiling(limit)]),
          ),
          Weight: spec.weight,
          Priority: spec.priority && showPriority(spec.priority),
          Order: spec.order,
          Preemption: spec.preemption,
          "Preemption delay": spec.preemptionDelay,
          "Reclaims from": spec.reclaimFrom && RECLAIM_FROM_WORDS[spec.reclaimFrom],
          Reclaimable: spec.reclaimable === false ? "No" : undefined,
          "Min runtime": spec.minRuntime,
          "Idle GPUs": spec.idleGpus && showIdleGpus(spec.idleGpus),
          ...Object.fromEntries(factsOfDefaults(status.defaults)),
          "Usual time limit": spec.defaultTimeLimit,
          "Max time limit": spec.maxTimeLimit,
          Clusters: spec.clusters?.join(", "),
          Namespace: spec.namespace,
          "Namespace labels": spec.access?.namespaceSelectors && showSelectors(spec.access.namespaceSelectors),
          ...Object.fromEntries(factsOfAllQueues(spec.allQueues)),
          "Converted from": spec.converted && showConverted(spec.converted),
          "Declared by": status.owner,
        }}
      />
    </Panel>
  );
}
