import type { PartyServices } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import { type Report, report } from "../../model/schemas/joint.ts";
import { validate } from "../../model/schemas/validate.ts";
import type { HeldGrants } from "../data/held-grants.ts";
import type { Links, SyncHandler } from "../links/links.ts";
import type { LinkRole } from "../links/peer.ts";
import { MOST_OBJECTS } from "../wire/messages.ts";
import { MOST_SHOWN_GRANTS, type SharedJob } from "./guest-jobs.ts";
import { PartyRateLimits, REPORT_EVENT_RATE } from "./rate-limits.ts";

/** The host's side of joint jobs: it sends each member its part, and hands what they report to control. */
export class HostedJobs implements SyncHandler {
  readonly #byMember = new Map<string, Set<string>>();
  readonly #eventLimits: PartyRateLimits;

  readonly inboxes: SyncHandler["inboxes"] = {
    member: {
      // A member that has no report on a job has not received it yet, and will be sent it.
      part: {
        names: () => [],
        drop: () => {},
        take: (party, id, value) => this.#takeReport(party, id, validate(report, value)),
      },
    },
  };

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer" | "work">,
    private readonly links: Links,
    private readonly grants: HeldGrants,
  ) {
    this.#eventLimits = new PartyRateLimits(services.clock, REPORT_EVENT_RATE);
  }

  checkCapacity(party: string): void {
    if ((this.#byMember.get(party)?.size ?? 0) < MOST_OBJECTS) return;
    throw new MusterError(
      "Conflict",
      `${party} has ${MOST_OBJECTS} jobs that have not ended, which is the most on one link`,
    );
  }

  send(party: string, job: string, terms: Omit<SharedJob, "grants"> | undefined): void {
    const jobs = this.#byMember.get(party) ?? new Set<string>();
    this.#byMember.set(party, jobs);
    if (terms) jobs.add(job);
    else jobs.delete(job);
    const inputs = new Set(terms?.offer.spec.groups.flatMap((group) => group.inputs ?? []));
    const grants = inputs.size > 0 ? this.grants.toShow(party, inputs).slice(0, MOST_SHOWN_GRANTS) : [];
    this.links.peer(party, "member")?.publish(`job/${job}`, terms && { ...terms, grants });
  }

  changed(party: string): void {
    for (const id of this.#byMember.get(party) ?? []) this.services.work.touch(id);
  }

  removed(party: string, role: LinkRole): void {
    if (role !== "member") return;
    this.changed(party);
    this.#byMember.delete(party);
  }

  #takeReport(party: string, id: string, reported: Report): void {
    const { committer, work } = this.services;
    const bucket = this.#eventLimits.of(party);
    if (bucket.isSpent) throw new MusterError("Unavailable", "too many changes have been reported");
    const before = committer.nextEventId;
    work.hear(party, id, reported);
    bucket.borrow(committer.nextEventId - before);
  }
}
