// The conditions that a host's job must meet before it may hold resources here.
import type { Part, PartObstacle } from "../../control/index.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { GrantUses } from "../data/grant-uses.ts";
import type { Links } from "../links/links.ts";
import { localNotAllowed } from "./placing.ts";
import { type Proposal, whyUnapproved } from "./proposal.ts";

export function proposalOf(job: Part): Proposal {
  const { id, part, record, origin } = job;
  const { name, createdAtMs } = record;
  const { host, job: idAtHost } = origin;
  return {
    work: { of: "Job", id, name, host, idAtHost, createdAtMs, spec: job.spec },
    approval: part.approval,
    refusal: part.refusal,
    decide(decision, { reason: event, message }) {
      job.updatePart(decision);
      job.recordEvent(event, { message });
    },
  };
}

/** An obstacle that waiting will not remove comes first, so that nobody is asked to approve a job that cannot start. */
export function obstacleTo(clock: Clock, links: Links, uses: GrantUses, job: Part): PartObstacle | undefined {
  const { host } = job.origin;
  const link = links.get(host);
  if (job.spec.clusters && !link?.spec.allowLocal) return localNotAllowed(host);
  const ofGrants = uses.check(job);
  const why = ofGrants?.isFinal ? undefined : whyUnapproved(link, proposalOf(job), clock.now());
  return why ? { ...why, needsApproval: true } : ofGrants;
}
