import { MusterError } from "../../../../model/errors.ts";
import { quote } from "../../../../model/wording.ts";
import type { StoredJob } from "../../../../store/records.ts";
import type { World } from "../../../world.ts";
import { conditionOf, conditionOfMember } from "../condition.ts";

/** If the job is a swarm's, says why it has no running task of that name, or none at all. */
export function memberAbsence(world: World, { record, definition }: StoredJob, name?: string): MusterError | undefined {
  const swarm = definition.swarm && world.swarms.find(record.id);
  if (!swarm) return undefined;
  const conflict = (message: string): MusterError => new MusterError("Conflict", message);
  const noRoom = world.scheduler.explain(swarm.id);
  const { wanted } = swarm;
  if (name === undefined || wanted.length === 0) {
    return conflict(`swarm ${swarm.name} has no running member: ${conditionOf(world, swarm, noRoom).message}`);
  }
  const member = wanted.find((each) => each.name === name);
  if (member) {
    return conflict(
      `${name} of swarm ${swarm.name} is not running: ${conditionOfMember(world, member, noRoom).message}`,
    );
  }
  const names = new Set([wanted[0]?.name, wanted.at(-1)?.name]);
  return conflict(`swarm ${swarm.name} has no member ${quote(name)}; it has ${[...names].join(" to ")}`);
}
