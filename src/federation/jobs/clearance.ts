// What must be so before a host's job may hold room here.
import type { LiveJob } from "../../control/jobs/live-job.ts";
import type { Obstacle } from "../../control/parties/port.ts";
import { change } from "../../control/workloads/joint/part.ts";
import type { World } from "../../control/world.ts";
import type { GrantUses } from "../data/grant-uses.ts";
import type { Links } from "../links/links.ts";
import { type Proposal, whyUnapproved } from "./approvals.ts";
import { localNotAllowed } from "./placing.ts";

export function proposalOf(world: World, job: LiveJob): Proposal {
  const { id, name, createdAtMs, part } = job.record;
  const { host = "", job: idAtHost = "" } = job.definition.part ?? {};
  return {
    of: "Job",
    id,
    name,
    host,
    idAtHost,
    createdAtMs,
    spec: job.spec,
    approval: part?.approval,
    refusal: part?.refusal,
    decide(decision, { reason: event, message }) {
      change(world, job, decision);
      world.ledger.record({
        kind: "Job",
        name,
        job: id,
        attempt: job.record.attempt,
        event,
        state: job.state,
        message,
      });
    },
  };
}

export function obstacleTo(world: World, links: Links, uses: GrantUses, job: LiveJob): Obstacle | undefined {
  const proposal = proposalOf(world, job);
  const link = links.get(proposal.host);
  if (job.spec.clusters && !link?.spec.allowLocal) return localNotAllowed(proposal.host);
  const why = whyUnapproved(link, proposal, world.clock.now());
  return why ? { ...why, needsApproval: true } : uses.check(job);
}
