import { MusterError } from "../../../../model/errors.ts";
import { quote } from "../../../../model/wording.ts";
import type { Reason } from "../../../../scheduler/types.ts";
import { conditionOf, conditionOfMember } from "../condition.ts";
import type { LiveSwarm } from "../live-swarm.ts";

/** Says why the swarm has no running task of that name, or none at all. */
export function memberAbsence(swarm: LiveSwarm, unplaced: Reason | undefined, name?: string): MusterError {
  const conflict = (message: string): MusterError => new MusterError("Conflict", message);
  const { wanted } = swarm;
  if (name === undefined || wanted.length === 0) {
    return conflict(`swarm ${swarm.name} has no running member: ${conditionOf(swarm, unplaced).message}`);
  }
  const member = wanted.find((each) => each.name === name);
  if (member) {
    return conflict(`${name} of swarm ${swarm.name} is not running: ${conditionOfMember(member, unplaced).message}`);
  }
  const names = new Set([wanted[0]?.name, wanted.at(-1)?.name]);
  return conflict(`swarm ${swarm.name} has no member ${quote(name)}; it has ${[...names].join(" to ")}`);
}
