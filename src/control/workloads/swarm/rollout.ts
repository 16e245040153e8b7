import type { Reason } from "../../../scheduler/types.ts";
import type { IsDue } from "../../jobs/index.ts";
import type { LiveSwarm, Member } from "./live-swarm.ts";
import { followRemoved, keepOneWorking } from "./rollout-scaling.ts";
import { faultOf, hasPassed, isFailing, isOnTrial, startAfresh } from "./trial.ts";

/** Moves members to the newest template one at a time. The others keep their own, through restarts too. */
export function roll(swarm: LiveSwarm, isDue: IsDue): void {
  const { wanted, record } = swarm;
  for (const member of swarm.members) if (hasPassed(member, isDue)) endTrial(member);
  keepOneWorking(swarm, isDue);
  const outdated = wanted.filter(({ isUpdated }) => !isUpdated);
  const failing = outdated[0] && wanted.find((member) => member.isUpdated && isFailing(member));
  const awaited = followRemoved(swarm, isDue) ?? wanted.find(isOnTrial) ?? failing;
  swarm.halt = awaited && whyHalted(awaited, isDue);
  if (awaited) return;

  // A member that only waits to be placed has nothing to lose, and might never get to prove anything.
  const isIdle = ({ task, record }: Member): boolean => !task?.allocation && !record.hasShare && record.failures === 0;
  for (const member of outdated) if (isIdle(member)) startAfresh(member, record.template);
  const rest = outdated.filter(({ isUpdated }) => !isUpdated).reverse();
  const next = rest.find((member) => !member.isReady) ?? rest.find(({ record }) => record.failures > 0) ?? rest[0];
  if (next) {
    startAfresh(next, record.template, swarm.job.nowMs);
    swarm.note("Rolling", { message: `${next.name} gets the new template` });
  } else if (wanted.length > 0 && !wanted.some(isFailing)) {
    // The rollout is over, so no member may come back with an older template.
    for (const member of swarm.removed) if (!member.isUpdated) startAfresh(member, record.template);
  }
}

/** The template has worked after all, which outweighs what removed members found. */
function endTrial(member: Member): void {
  for (const each of [member, ...member.swarm.removed.filter(isOnTrial)]) {
    each.record.rolledAtMs = undefined;
    member.swarm.saveMember(each);
  }
}

function whyHalted(member: Member, isDue: IsDue): Reason | undefined {
  const { record, swarm, name, index } = member;
  const fault = faultOf(member, isDue);
  const halted = (message: string): Reason => ({ reason: "RolloutHalted", message });
  if (fault === undefined) return undefined;
  if (!member.isWanted) {
    return halted(`the new template ${fault}; apply another, or scale to ${index + 1} to try it again`);
  }
  if (member.isLeaving) return undefined;
  // A member that keeps failing is ready in between, and its last end is forgotten then.
  const isBetweenFailures = record.failures > 0 && !isFailing(member);
  return (isBetweenFailures ? swarm.halt : undefined) ?? halted(`the new ${name} ${fault}`);
}
