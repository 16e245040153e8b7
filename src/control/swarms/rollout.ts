import { formatDuration } from "../../model/duration.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { IsDue } from "../jobs/deadlines.ts";
import type { World } from "../world.ts";
import type { LiveSwarm } from "./live-swarm.ts";
import type { Member } from "./member.ts";

/** Moves members to the newest template one at a time. The others keep their own, through restarts too. */
export function roll(world: World, swarm: LiveSwarm, isDue: IsDue): void {
  const { wanted } = swarm;
  const isUpdated = ({ record }: Member): boolean => record.template === swarm.record.template;
  for (const member of wanted) if (member.record.rolledAtMs !== undefined) endTrial(member, isDue);
  const outdated = wanted.filter((member) => !isUpdated(member));
  const onTrial = wanted.find(({ record }) => record.rolledAtMs !== undefined);
  const failing = outdated[0] && wanted.find((member) => isUpdated(member) && isFailing(member));
  const awaited = onTrial ?? failing;
  swarm.halt = awaited && whyHalted(awaited, isDue);
  if (awaited) return;

  const update = (member: Member, rolledAtMs?: number): void => {
    Object.assign(member.record, { template: swarm.record.template, rolledAtMs, failures: 0, lastEnd: undefined });
    swarm.saveMember(member);
  };
  // One that only waits for room has nothing to lose, and might never get to prove anything.
  const isIdle = ({ task, record }: Member): boolean => !task?.hold && !record.hasShare && record.failures === 0;
  for (const member of outdated) if (isIdle(member)) update(member);
  const rest = outdated.filter((member) => !isUpdated(member)).reverse();
  const next = rest.find((member) => !member.isReady) ?? rest.find(({ record }) => record.failures > 0) ?? rest[0];
  if (!next) return;
  update(next, world.clock.now());
  swarm.note("Rolling", { message: `${next.name} gets the new template` });
}

function endTrial(member: Member, isDue: IsDue): void {
  const { record, swarm } = member;
  if (member.isLeaving || !member.isReady || !isDue((record.readySinceMs ?? 0) + swarm.ms("minReadyTime"))) return;
  record.rolledAtMs = undefined;
  swarm.saveMember(member);
}

function isFailing({ record }: Member): boolean {
  return record.failures > 0 && record.lastEnd !== undefined;
}

function whyHalted(member: Member, isDue: IsDue): Reason | undefined {
  const { record, swarm, name } = member;
  const halted = (why: string): Reason => ({ reason: "RolloutHalted", message: `the new ${name} ${why}` });
  if (member.isLeaving) return undefined;
  if (isFailing(member)) return halted(`failed: ${record.lastEnd?.message}`);
  if (record.failures > 0) return swarm.halt ?? halted("has failed");
  const timeoutMs = swarm.ms("readyTimeout");
  if (member.isReady || !isDue((record.rolledAtMs ?? 0) + timeoutMs)) return undefined;
  return halted(`was not ready within ${formatDuration(timeoutMs)}`);
}
