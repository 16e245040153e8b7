// A member runs a host's swarm as a copy: an ordinary swarm, which is rebuilt from the approved version.

import { partyActor } from "../../auth/actor.ts";
import {
  jobManifestOf,
  type PartObstacle,
  type PartyServices,
  type SharedSwarm,
  type SharedWork,
} from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import type { SwarmOffer } from "../../model/schemas/shared-swarm.ts";
import { swarmManifest, type ValidSwarm } from "../../model/schemas/swarm.ts";
import { validate } from "../../model/schemas/validate.ts";
import { MEMBER_GROUP } from "../../model/swarm-names.ts";
import type { GuestSwarmRecord, LinkRecord, ProposedWork, SwarmVersion } from "../../store/federation-records.ts";
import { type Placed, place } from "../jobs/placing.ts";

type Destination = NonNullable<SwarmVersion["placement"]>;

export function manifestOf(
  { name, spec }: SwarmOffer,
  placement: Destination | undefined,
  localName = name,
): ValidSwarm {
  return validate(swarmManifest, { metadata: { name: localName }, spec: { ...spec, ...placement } });
}

/** Presents all of a version for approval, as a job whose one group is the members. */
export function workOf({ host, id: idAtHost }: GuestSwarmRecord, version: SwarmVersion): ProposedWork {
  const { id, offer, placement, createdAtMs } = version;
  const { template, replicas, readyTimeout, minReadyTime } = offer.spec;
  const groups = [{ name: MEMBER_GROUP, replicas, ...template }];
  const spec = { ...jobManifestOf(manifestOf(offer, placement)).spec, readyTimeout, minReadyTime, groups };
  return { of: "Swarm", id, name: offer.name, host, idAtHost, createdAtMs, spec };
}

/** A swarm cannot change its queue, so a later version stays in that of the copy. */
export function placeSwarm(
  { catalog, work }: Pick<PartyServices, "catalog" | "work">,
  link: LinkRecord,
  offer: SwarmOffer,
  queue = link.spec.queue,
): Placed<Destination> {
  return place(catalog, link, (clusters) => {
    work.checkSwarm(partyActor(link.name), manifestOf(offer, { queue, clusters }));
    return { queue, clusters };
  });
}

/** Creates the copy, or updates the existing one to match the version. */
export function deploy(
  work: SharedWork,
  host: string,
  version: SwarmVersion,
  copy: SharedSwarm | undefined,
): SharedSwarm | PartObstacle {
  const actor = partyActor(host);
  try {
    const manifest = manifestOf(version.offer, version.placement, copy?.name ?? freeName(work, host, version));
    if (copy) work.updateSwarm(actor, copy, manifest);
    return copy ?? work.createSwarm(actor, manifest);
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    return { reason: error.code, message: error.message };
  }
}

/** Picks a name for the copy. It ends in the host's name, so that a host cannot take a name that someone here wants. */
function freeName(work: SharedWork, host: string, { id, offer }: SwarmVersion): string {
  const plain = `${offer.name}-${host}`;
  if (plain.length <= LIMITS.swarmNameLength && !work.swarm(plain)) return plain;
  return `${plain.slice(0, LIMITS.swarmNameLength - id.length - 1)}-${id}`;
}
