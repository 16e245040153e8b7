// The swarm that a member runs for a host: an ordinary one, which is made again from what was approved.

import { partyActor } from "../../control/access/actor.ts";
import type { Obstacle } from "../../control/parties/port.ts";
import { createJob } from "../../control/planning/new-jobs.ts";
import type { LiveSwarm } from "../../control/workloads/swarm/live-swarm.ts";
import { admitSwarm, planSwarmUpdate } from "../../control/workloads/swarm/requests/declare.ts";
import type { World } from "../../control/world.ts";
import { MusterError } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import type { SwarmOffer } from "../../model/schemas/shared-swarm.ts";
import { swarmManifest, type ValidSwarm } from "../../model/schemas/swarm.ts";
import { validate } from "../../model/schemas/validate.ts";
import { swarmJobName } from "../../model/swarm-names.ts";
import type { LinkRecord, SwarmVersion } from "../../store/federation-records.ts";
import { type Placed, place } from "../jobs/placing.ts";

type Placement = NonNullable<SwarmVersion["placement"]>;

export function manifestOf({ name, spec }: SwarmOffer, placement: Placement | undefined, localName = name): ValidSwarm {
  return validate(swarmManifest, { metadata: { name: localName }, spec: { ...spec, ...placement } });
}

/** A swarm cannot change its queue, so a later version stays in that of the copy. */
export function placeSwarm(
  world: World,
  link: LinkRecord,
  offer: SwarmOffer,
  queue = link.spec.queue,
): Placed<Placement> {
  const { catalog } = world.clusters;
  return place(catalog, link, (clusters) => {
    admitSwarm(world, catalog, manifestOf(offer, { queue, clusters }), { actor: partyActor(link.name) });
    return { queue, clusters };
  });
}

/** Makes the copy, or puts right the one that there is. */
export function deploy(
  world: World,
  host: string,
  version: SwarmVersion,
  copy: LiveSwarm | undefined,
): LiveSwarm | Obstacle {
  const { catalog } = world.clusters;
  const actor = partyActor(host);
  try {
    const manifest = manifestOf(version.offer, version.placement, copy?.name ?? freeName(world, host, version));
    if (copy) {
      planSwarmUpdate(world, catalog, copy, manifest, { actor })?.();
      return copy;
    }
    const definition = admitSwarm(world, catalog, manifest, { actor });
    const name = swarmJobName(manifest.metadata.name);
    const job = createJob(world, { id: world.newJobId(), name, owner: actor.user, definition, awaiting: [] });
    return world.swarms.create(job, manifest);
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    return { reason: error.code, message: error.message };
  }
}

/** It ends in the host's name, so that a host cannot take a name that someone here wants. */
function freeName(world: World, host: string, { id, offer }: SwarmVersion): string {
  const plain = `${offer.name}-${host}`;
  if (plain.length <= LIMITS.swarmNameLength && !world.swarms.byName.has(plain)) return plain;
  return `${plain.slice(0, LIMITS.swarmNameLength - id.length - 1)}-${id}`;
}
