// Keeps the later tasks of a job in the domains that its placed tasks are in.
import type { Needs } from "../../model/needs.ts";
import type { Rules } from "../../model/rules.ts";
import { setOf, type TopologyRule } from "../../model/topology.ts";
import type { DemandGroup } from "../../scheduler/types.ts";
import type { LiveJob, LiveTask } from "./live-job.ts";

export type Near = NonNullable<Rules["near"]>;

/** Returns what keeps a task in the domain of one of these tasks, if the rule is required and one of them has a node. */
export function nearTo(rule: Partial<TopologyRule> | undefined, tasks: () => Iterable<LiveTask>): Near {
  if (!rule?.required || rule.key === undefined) return [];
  for (const { allocation, node, state } of tasks()) {
    if (allocation && node && state !== "Killing") return [{ node: allocation.node, key: rule.key }];
  }
  return [];
}

export function keptNear(shape: Needs, near: Near): Needs {
  return near.length > 0 ? { ...shape, rules: { ...shape.rules, near } } : shape;
}

/**
 * Narrows what a group requests once its job no longer starts whole. A group with sub-groups requests for one at a time,
 * since only the job knows which tasks belong together.
 */
export function laterDemand(job: LiveJob, at: number, group: DemandGroup): DemandGroup {
  const { topology } = group;
  if (!topology || group.waiting === 0) return group;
  const { name, subGroups } = topology;
  const inSet = (): LiveTask[] => [...job.tasks].filter((task) => setOf(job.group(task.group))?.name === name);
  const near = [...nearTo(job.spec.topology, () => job.tasks), ...nearTo(topology, inSet)];
  const narrowed = (more: Near, changes: Partial<DemandGroup>): DemandGroup => {
    const keep = (shape: Needs): Needs => keptNear(shape, [...near, ...more]);
    const shapeOn = group.shapeOn && new Map([...group.shapeOn].map(([cluster, shape]) => [cluster, keep(shape)]));
    return { ...group, shape: keep(group.shape), shapeOn, ...changes };
  };
  if (!subGroups?.required) return narrowed([], { topology: { ...topology, subGroups: undefined } });

  // Sub-groups are counted through all the groups of the set, in their order.
  const groups = job.spec.groups.map((each) => (setOf(each)?.name === name ? each.replicas : 0));
  const subGroupOf = (of: number, index: number): number =>
    Math.floor((groups.slice(0, of).reduce((sum, replicas) => sum + replicas, 0) + index) / subGroups.size);
  const made = job.tasksIn("Scheduling").flatMap(({ group, record }) => (group === at ? record.index : []));
  const firstUnmade = job.group(at).replicas - job.unmade(at);
  const unmade = Array.from({ length: Math.min(job.unmade(at), subGroups.size) }, (_, next) => firstUnmade + next);
  const next = [...made, ...unmade].map((index) => subGroupOf(at, index));
  const waiting = [...next, -1].findIndex((each) => each !== next[0]);
  const peers = nearTo(subGroups, () =>
    inSet().filter(({ group, record }) => subGroupOf(group, record.index) === next[0]),
  );
  if (peers.length > 0) return narrowed(peers, { waiting, topology: { ...topology, subGroups: undefined } });
  return narrowed([], {
    waiting,
    together: waiting,
    topology: { ...topology, subGroups: { ...subGroups, size: waiting } },
  });
}
