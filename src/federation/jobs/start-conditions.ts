// The conditions that a host's job must meet before it may hold resources here.
import type { Part, PartObstacle } from "../../control/index.ts";
import type { Clock } from "../../runtime/clock.ts";
import type { GrantUses } from "../data/grant-uses.ts";
import type { Links } from "../links/links.ts";
import { type Proposal, whyUnapproved } from "./approvals.ts";
import { localNotAllowed } from "./placing.ts";

export function proposalOf(job: Part): Proposal {
  const { id, part, record, origin } = job;
  const { name, createdAtMs } = record;
  const { host, job: idAtHost } = origin;
  return {
    of: "Job",
    id,
    name,
    host,
    idAtHost,
    createdAtMs,
    spec: job.spec,
    approval: part.approval,
    refusal: part.refusal,
    decide(decision, { reason: event, message }) {
      job.updatePart(decision);
      job.recordEvent(event, { message });
    },
  };
}

export function obstacleTo(clock: Clock, links: Links, uses: GrantUses, job: Part): PartObstacle | undefined {
  const proposal = proposalOf(job);
  const link = links.get(proposal.host);
  if (job.spec.clusters && !link?.spec.allowLocal) return localNotAllowed(proposal.host);
  const why = whyUnapproved(link, proposal, clock.now());
  return why ? { ...why, needsApproval: true } : uses.check(job);
}
