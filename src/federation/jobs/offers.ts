import type { PartyServices } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import { type Report, report } from "../../model/schemas/joint.ts";
import { validate } from "../../model/schemas/validate.ts";
import type { HeldGrants } from "../data/held-grants.ts";
import type { Links, Sharer } from "../links/links.ts";
import { MOST_OBJECTS } from "../wire/messages.ts";
import { Allowances, NEWS } from "./allowances.ts";
import { MOST_SHOWN_GRANTS, type SharedJob } from "./parts.ts";

/** The host's side of joint jobs: it sends each member its part, and hands what they report to control. */
export class HostedJobs implements Sharer {
  readonly #byMember = new Map<string, Set<string>>();
  readonly #news: Allowances;

  readonly inboxes: Sharer["inboxes"] = {
    member: {
      // A member that has no word on a job has not had it yet, and will be sent it.
      part: {
        names: () => [],
        drop: () => {},
        take: (party, id, value) => this.#hear(party, id, validate(report, value)),
      },
    },
  };

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer" | "work">,
    private readonly links: Links,
    private readonly grants: HeldGrants,
  ) {
    this.#news = new Allowances(services.clock, NEWS);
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
    this.links.line(party, "member")?.publish(`job/${job}`, terms && { ...terms, grants });
  }

  changed(party: string): void {
    for (const id of this.#byMember.get(party) ?? []) this.services.work.touch(id);
  }

  removed(party: string, role: string): void {
    if (role !== "member") return;
    this.changed(party);
    this.#byMember.delete(party);
  }

  #hear(party: string, id: string, told: Report): void {
    const { services } = this;
    const allowance = this.#news.of(party);
    if (allowance.isSpent) throw new MusterError("Unavailable", "too many changes have been reported");
    const before = services.committer.nextEventId;
    services.work.hear(party, id, told);
    allowance.borrow(services.committer.nextEventId - before);
  }
}
