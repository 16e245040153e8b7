// The only code in the simulation that reaches into Control's private state.
import type { Control } from "../../../src/control/control.ts";

/** The records that a server has in memory. They are the live objects, and change in place. */
export interface LiveRecords {
  /** A job that has just ended is among them, unless it is being deleted. */
  readonly jobs: readonly { readonly record: { readonly id: string }; readonly definition: object }[];
  readonly tasks: readonly { readonly id: string }[];
  readonly queues: readonly { readonly name: string }[];
  readonly clusters: readonly { readonly name: string }[];
  readonly declared: readonly { readonly id: string }[];
  readonly swarms: readonly { readonly id: string }[];
  readonly sites: readonly { readonly id: string }[];
  readonly members: readonly { readonly id: string; readonly record: object }[];
}

export function liveRecords(control: Control): LiveRecords {
  const { jobs, clusters, declared, swarms } = control.commands.deps;
  const { catalog } = clusters;
  const liveSwarms = [...swarms.byName.values()];
  return {
    jobs: [...jobs.all()].filter(({ id }) => !jobs.erasing.has(id)),
    tasks: [...jobs.tasks.values()].map(({ record }) => record),
    queues: [...catalog.queues.values()],
    clusters: [...catalog.clusters.values()],
    declared: [...catalog.clusters.keys()].flatMap((cluster) => declared.on(cluster)),
    swarms: liveSwarms.map(({ record }) => record),
    sites: liveSwarms.flatMap(({ site }) => site ?? []),
    members: liveSwarms.flatMap(({ members }) => members),
  };
}
