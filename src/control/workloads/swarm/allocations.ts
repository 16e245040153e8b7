// How members come by room: from the scheduler, or from their own last task.
import { isDeepStrictEqual } from "node:util";
import type { Grant } from "../../../scheduler/types.ts";
import { shapesOn } from "../../jobs/demand.ts";
import type { LiveTask } from "../../jobs/live-job.ts";
import { setHold } from "../../jobs/progress.ts";
import type { World } from "../../world.ts";
import { allocate } from "../batch/starting.ts";
import type { LiveSwarm } from "./live-swarm.ts";
import type { Member } from "./member.ts";

/** Room goes first to members that are only being restarted, or else one that never ran would take their place. */
export function giveRoom(world: World, swarm: LiveSwarm, grants: readonly Grant[]): void {
  const isBack = ({ record }: Member): number => Number(record.hasShare || record.rolledAtMs !== undefined);
  const waiting = swarm.members
    .toSorted((a, b) => isBack(b) - isBack(a))
    .flatMap(({ task }) => (task?.record.state === "Scheduling" ? task : []));
  const { record } = swarm.job;
  for (const hold of grants.flatMap(({ holds }) => holds)) {
    const at = waiting.findIndex(({ group }) => group === hold.group);
    const [task] = at < 0 ? [] : waiting.splice(at, 1);
    if (!task) throw new Error(`room was granted to swarm ${swarm.name}, and no member waits for it`);
    record.cluster = hold.cluster;
    if (!record.clustersUsed.includes(hold.cluster)) record.clustersUsed.push(hold.cluster);
    allocate(world, task, hold);
  }
  const hasBegun = swarm.members.some(({ record }) => record.version !== undefined);
  if (waiting.length > 0 && !hasBegun) awaitMoreRoom(world, swarm);
  else swarm.placing = undefined;
}

/** A turn places only so many tasks. The first would get all the items, only to be restarted for the next. */
function awaitMoreRoom({ ledger, jobs }: World, swarm: LiveSwarm): void {
  const placing = Symbol();
  swarm.placing = placing;
  const afterNextTurn = (): void => {
    if (swarm.placing !== placing) return;
    swarm.placing = undefined;
    jobs.touch(swarm.job);
  };
  ledger.afterCommit(() => ledger.afterCommit(afterNextTurn));
}

/**
 * Gives a member's next task the room of one that the swarm itself stopped, and that ended since the last pass. Or else
 * whatever waits would take it, and a change of items could leave a swarm on a busy cluster with no members at all.
 */
export function keepRoom(world: World, last: LiveTask, next: LiveTask): void {
  const { job } = next;
  const { reason, cluster = "", node = "", gpus } = last.record;
  if ((reason !== "Handover" && reason !== "Rollout") || cluster !== job.record.cluster) return;
  if (!world.clusters.link(cluster)?.nodes.known.get(node)?.spec?.schedulable) return;
  const shapes = shapesOn(world, job, cluster);
  const needsOf = ({ group }: LiveTask): unknown => [shapes[group], job.gpuModels(group)];
  const shape = shapes[next.group];
  if (!shape || !isDeepStrictEqual(needsOf(last), needsOf(next))) return;
  Object.assign(next.record, { cluster, gpus });
  setHold(world, next, node, shape);
  if (next.hold) allocate(world, next, next.hold);
}
