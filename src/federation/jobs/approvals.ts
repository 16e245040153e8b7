import { type Actor, requireAdmin } from "../../auth/actor.ts";
import type { PartyServices } from "../../control/index.ts";
import { parseDuration } from "../../model/duration.ts";
import { MusterError } from "../../model/errors.ts";
import { pageByName, parseStates } from "../../model/paging.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import { APPROVAL_STATES, type Approval, type ApprovalQuery } from "../../model/schemas/link.ts";
import type { Page } from "../../model/schemas/requests.ts";
import { toTime } from "../../model/time.ts";
import { list, quote } from "../../model/wording.ts";
import { keepNewest } from "../../runtime/newest.ts";
import type { ProposedWork } from "../../store/federation-records.ts";
import type { Links } from "../links/links.ts";
import type { Decisions } from "./decisions.ts";
import { type Proposal, standingOf } from "./proposal.ts";

const MOST_SHOWN = 10_000;
const WAITING = ["Pending", "Expired"];

const ACTIONS: Readonly<Record<Approval["status"]["state"], Approval["status"]["actions"]>> = {
  Pending: ["approve", "reject"],
  Expired: ["approve", "reject"],
  Approved: ["reject"],
  Rejected: [],
};

interface Entry {
  readonly work: ProposedWork;
  readonly status: Omit<Approval["status"], "runsLocally">;
  /** Absent once the work has started or gone, when only the decision on it is left. */
  readonly proposal?: Proposal;
}

/** Lets admins here approve or reject hosts' swarms and unstarted jobs, and see what has been decided. */
export class Approvals {
  /** The id of the work that each user was last shown, keyed by the user and each reference to it. */
  readonly #shown = new Map<string, string>();

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer" | "audit" | "work">,
    private readonly links: Links,
    private readonly decisions: Decisions,
    private readonly proposals: () => Proposal[],
  ) {}

  list(actor: Actor, query: ApprovalQuery): Page<Approval> {
    requireAdmin(actor, "see what other parties ask to run");
    const states = parseStates(query.state, APPROVAL_STATES, { waiting: WAITING });
    const chosen = this.#entries()
      .filter(query.decided ? (entry) => !isWaiting(entry) : isListed)
      .filter(({ status }) => states?.includes(status.state) ?? true)
      .map((entry) => [query.decided ? latestFirst(entry) : entry.work.id, entry] as const);
    return pageByName(query, chosen, (entry) => this.#show(actor, entry, [entry.work.id]));
  }

  get(actor: Actor, reference: string): Approval {
    requireAdmin(actor, "see what other parties ask to run");
    const entry = this.#find(reference);
    return this.#show(actor, entry, referencesTo(entry.work));
  }

  /**
   * Approves work, unless it is not what the user was shown: a host can put other work under a name at any moment, and
   * can name its work after an id of this party's. Approving what is approved, or has started, changes nothing.
   */
  async approve(actor: Actor, reference: string): Promise<Approval> {
    requireAdmin(actor, "approve other parties' work");
    const job = await this.services.work.jobWithId(reference);
    return this.#decide(actor, reference, ({ work: { id, name, host }, status, proposal }) => {
      const meant = job ? reference : (this.#shown.get(`${actor.user} ${reference}`) ?? id);
      if (meant !== id) {
        const advice = `see it with "muster describe approval ${id}", and approve that id`;
        throw new MusterError("Conflict", `${host} has put ${id} in the place of ${meant}; ${advice}`);
      }
      if (status.state === "Rejected") throw new MusterError("Conflict", `${name} has been rejected`);
      if (!proposal && job?.startedAtMs === undefined) throw notWaiting(reference);
      if (!proposal || status.state === "Approved") return;
      this.decisions.approve(actor, proposal, parseDuration(this.links.get(host)?.spec.approvalTtl ?? 0));
    });
  }

  /** Rejecting what is rejected changes nothing, so the first reason stands. */
  async reject(actor: Actor, reference: string, reason: string | undefined): Promise<Approval> {
    requireAdmin(actor, "reject other parties' work");
    return this.#decide(actor, reference, ({ work: { id, name, of }, status, proposal }) => {
      if (status.state === "Rejected") return;
      if (proposal) return this.decisions.reject(actor, proposal, reason);
      if (of === "Swarm") throw notWaiting(reference);
      throw new MusterError("Conflict", `${name} no longer waits to start; if it runs, use: muster cancel ${id}`);
    });
  }

  #decide(actor: Actor, reference: string, change: (entry: Entry) => void): Promise<Approval> {
    return this.services.committer.durably(() => {
      const entry = this.#find(reference);
      const { id, name, host } = entry.work;
      change(entry);
      for (const alias of referencesTo(entry.work)) this.#shown.delete(`${actor.user} ${alias}`);
      this.services.audit.record(actor, [`Approval/${id}`], `${name} of ${host}`);
      return view(this.#find(id));
    });
  }

  /** A name means the work that waits, or else the work that is proposed, or else the last that was rejected. */
  #find(reference: string): Entry {
    const all = this.#entries();
    const exact = all.find(({ work }) => work.id === reference);
    if (exact) return exact;
    const named = all.filter((entry) => isListed(entry) && referencesTo(entry.work).includes(reference));
    const tiers = [named.filter(isWaiting), named.filter(({ proposal }) => proposal), named.slice(-1)];
    const meant = tiers.find((tier) => tier.length > 0) ?? [];
    const [first, second] = meant;
    if (!first) throw notWaiting(reference);
    if (!second) return first;
    const ids = meant.map(({ work }) => `${work.id} (of ${work.host})`);
    throw new MusterError("Conflict", `${quote(reference)} could mean ${list(ids, "or")}; give the id`);
  }

  #entries(): Entry[] {
    const entries = new Map<string, Entry>();
    for (const { work, state, by, atMs, message } of this.decisions.past.all()) {
      entries.set(work.id, { work, status: { state, message, decidedBy: by, decidedAt: toTime(atMs), actions: [] } });
    }
    for (const proposal of this.proposals()) {
      const { work, copy } = proposal;
      const standing = standingOf(this.links.get(work.host), proposal, this.services.clock.now());
      const past = entries.get(work.id)?.status;
      // Approved work may since have been refused by no person, as when its grant is revoked.
      const { decidedBy, decidedAt } = past?.state === standing.state ? past : {};
      const status = { decidedBy, decidedAt, ...standing, swarm: copy, actions: ACTIONS[standing.state] };
      entries.set(work.id, { work, proposal, status });
    }
    return [...entries.values()];
  }

  #show({ user }: Actor, entry: Entry, aliases: readonly string[]): Approval {
    for (const alias of aliases) this.#shown.set(`${user} ${alias}`, entry.work.id);
    keepNewest(this.#shown, MOST_SHOWN);
    return view(entry);
  }
}

function view({ work: { of, id, name, host, createdAtMs, spec }, status }: Entry): Approval {
  const metadata = { name, id, of, party: host, createdAt: toTime(createdAtMs) };
  const runsLocally = spec.clusters !== undefined;
  return { apiVersion: API_VERSION, kind: "Approval", metadata, spec, status: { ...status, runsLocally } };
}

function isWaiting({ status }: Entry): boolean {
  return WAITING.includes(status.state);
}

/** Approved work that has started or gone is found only by its id, or among what has been decided. */
function isListed({ proposal, status }: Entry): boolean {
  return proposal !== undefined || status.state === "Rejected";
}

/** Returns a key that sorts later decisions first. A rule decides as the work arrives. */
function latestFirst({ work, status: { decidedAt } }: Entry): string {
  return `${Number.MAX_SAFE_INTEGER - (decidedAt ? Date.parse(decidedAt) : work.createdAtMs)}-${work.id}`;
}

function referencesTo({ id, name, idAtHost }: ProposedWork): string[] {
  return [id, name, idAtHost];
}

function notWaiting(reference: string): MusterError {
  const message = `nothing called ${quote(reference)} waits to start here; see: muster get approvals --decided`;
  return new MusterError("NotFound", message);
}
