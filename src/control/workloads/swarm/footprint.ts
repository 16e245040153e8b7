// A swarm counts against its owner's limits as its job, whose footprint stands for its items and members too.
import type { Actor } from "../../../auth/actor.ts";
import { footprintOf } from "../../../model/footprint.ts";
import type { SwarmSpec, ValidSwarm } from "../../../model/schemas/swarm.ts";
import type { Growth, Jobs } from "../../jobs/index.ts";
import type { LiveSwarm } from "./live-swarm.ts";

/** About what a member takes in memory while it waits. */
const MEMBER_BYTES = 2048;

/** A template is kept by the swarm and by its job, and an item by the swarm and by its holder. */
function footprintOfSwarm(spec: SwarmSpec): number {
  return 2 * footprintOf(spec) + spec.replicas * MEMBER_BYTES;
}

function specOf({ spec, items }: LiveSwarm): SwarmSpec {
  return { ...spec, items: items.items as string[] };
}

function growthTo(spec: SwarmSpec, { job: { record } }: LiveSwarm): Growth {
  return { owner: record.owner, jobs: 0, bytes: footprintOfSwarm(spec) - (record.footprint ?? 0) };
}

/** Throws unless there is room for all the manifests, be they of new swarms or of changed ones. */
export function checkRoomForSwarms(
  { jobs, swarms }: { jobs: Jobs; swarms: { byName: ReadonlyMap<string, LiveSwarm> } },
  { user }: Actor,
  manifests: readonly ValidSwarm[],
): void {
  const growths = manifests.map(({ metadata, spec }): Growth => {
    const swarm = swarms.byName.get(metadata.name);
    return swarm ? growthTo(spec, swarm) : { owner: user, jobs: 1, bytes: footprintOfSwarm(spec) };
  });
  jobs.userLimits.checkRoom(growths);
}

export function checkRoomToScale(jobs: Jobs, swarm: LiveSwarm, replicas: number): void {
  jobs.userLimits.checkRoom([growthTo({ ...specOf(swarm), replicas }, swarm)]);
}

export function recountSwarm(jobs: Jobs, swarm: LiveSwarm): void {
  jobs.setFootprint(swarm.job, footprintOfSwarm(specOf(swarm)));
}
