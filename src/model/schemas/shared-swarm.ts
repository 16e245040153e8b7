// What a host and a member tell each other about a swarm. A field that is not named here does not cross a link.
import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { partyMessage, reasonCode } from "./joint.ts";
import { SWARM_STATES, swarm, swarmManifest } from "./swarm.ts";

const count = z
  .int()
  .min(0)
  .max(2 * LIMITS.members);

export const swarmOffer = z.strictObject({
  name: swarmManifest.shape.metadata.shape.name,
  spec: swarm.shape.spec.pick({
    replicas: true,
    template: true,
    gracePeriod: true,
    readyTimeout: true,
    minReadyTime: true,
  }),
});

export const swarmReport = z.strictObject({
  revision: z.string().max(64).describe("Of the offer that it speaks of"),
  state: z.enum([...SWARM_STATES, "Rejected"]),
  reason: reasonCode.optional(),
  message: partyMessage.optional(),
  replicas: count,
  readyReplicas: count,
  updatedReplicas: count,
});

export type SwarmOffer = z.output<typeof swarmOffer>;
export type SwarmReport = z.output<typeof swarmReport>;
