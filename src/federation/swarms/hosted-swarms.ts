import { meaningOf, type PartyServices, type SharedSwarm, swarmOffers } from "../../control/index.ts";
import { type SwarmReport, swarmReport } from "../../model/schemas/shared-swarm.ts";
import type { SwarmPartyStatus } from "../../model/schemas/swarm.ts";
import { validate } from "../../model/schemas/validate.ts";
import { digestOf } from "../../runtime/digest.ts";
import type { Links, SyncHandler } from "../links/links.ts";

/** The host's side of swarms. Reports are not stored, since every connection brings them again. */
export class HostedSwarms implements SyncHandler {
  /** Each member's latest report, by the swarm's id and then by party. */
  readonly #shares = new Map<string, Map<string, { report?: SwarmReport }>>();

  readonly inboxes: SyncHandler["inboxes"] = {
    member: {
      "swarm-report": {
        names: (party) => [...this.#shares].flatMap(([id, shares]) => (shares.has(party) ? id : [])),
        take: (party, id, value) => this.#takeReport(party, id, validate(swarmReport, value)),
        drop: (party, id) => this.#takeReport(party, id, undefined),
      },
    },
  };

  constructor(
    private readonly services: Pick<PartyServices, "work">,
    private readonly links: Links,
  ) {}

  /** Sends each member its share of a swarm that has changed. Nothing is sent before the swarm's `after` is met. */
  notice({ id, name, spec, job, isBeingDeleted }: SharedSwarm): void {
    const before = this.#shares.get(id);
    if (!before && !spec.parties) return;
    const offers = swarmOffers(name, isBeingDeleted || job.state === "New" ? { ...spec, parties: [] } : spec);
    const shares = new Map<string, { report?: SwarmReport }>();
    for (const party of new Set([...offers.keys(), ...(before?.keys() ?? [])])) {
      const offer = offers.get(party);
      const revision = digestOf([offer]);
      if (offer) shares.set(party, { report: before?.get(party)?.report });
      this.links.peer(party, "member")?.publish(`swarm/${id}`, offer && { revision, offer });
    }
    if (shares.size > 0) this.#shares.set(id, shares);
    else this.#shares.delete(id);
  }

  view({ id, name, spec }: SharedSwarm): SwarmPartyStatus[] | undefined {
    if (!spec.parties) return undefined;
    return [...swarmOffers(name, spec)].map(([party, offer]) => {
      const link = this.links.peer(party, "member")?.state;
      const report = this.#shares.get(id)?.get(party)?.report;
      const { replicas = 0, readyReplicas = 0, updatedReplicas = 0 } = report ?? {};
      const known = { party, link, replicas, readyReplicas, updatedReplicas };
      if (!link) return { ...known, state: "Halted", reason: "LinkRemoved", message: "its link was removed" };
      if (link !== "Synced")
        return { ...known, state: "Unknown", reason: "PartyUnreachable", message: "it cannot be reached" };
      if (report?.revision !== digestOf([offer])) {
        return {
          ...known,
          updatedReplicas: 0,
          state: "Changing",
          reason: "WaitingForParty",
          message: "it has not answered yet",
        };
      }
      return {
        ...known,
        state: report.state,
        reason: report.reason,
        message: report.message ?? meaningOf(report.reason),
      };
    });
  }

  changed(party: string): void {
    for (const [id, shares] of this.#shares) if (shares.has(party)) this.services.work.touch(id);
  }

  #takeReport(party: string, id: string, report: SwarmReport | undefined): void {
    const share = this.#shares.get(id)?.get(party);
    if (!share) return;
    share.report = report;
    this.services.work.touch(id);
  }
}
