import { type Actor, requireAdmin } from "../../auth/actor.ts";
import type { PartyServices } from "../../control/index.ts";
import { parseDuration } from "../../model/duration.ts";
import { MusterError } from "../../model/errors.ts";
import { API_VERSION } from "../../model/schemas/fields.ts";
import type { JobSpec } from "../../model/schemas/job.ts";
import type { Approval } from "../../model/schemas/link.ts";
import { toTime } from "../../model/time.ts";
import { list, quote } from "../../model/wording.ts";
import { keepNewest } from "../../runtime/newest.ts";
import type { Reason } from "../../scheduler/types.ts";
import type { LinkRecord } from "../../store/federation-records.ts";
import type { PartRecord } from "../../store/joint-records.ts";
import type { Links } from "../links/links.ts";
import { REJECTED_BY_PERSON } from "./disclosure.ts";
import { rulesAdmit } from "./rules.ts";

const MOST_SHOWN = 10_000;

export type Decision = Pick<PartRecord, "approval" | "refusal">;

/** Work that a host wants to run here. */
export interface Proposal extends Decision {
  readonly of: "Job" | "Swarm";
  readonly id: string;
  readonly name: string;
  readonly host: string;
  /** The work's id at the host, by which the host's users will refer to it. */
  readonly idAtHost: string;
  readonly createdAtMs: number;
  readonly spec: JobSpec;
  /** Whether the work has something that no auto-approval rule can pin. */
  readonly needsPerson?: boolean;
  /** Whether the work runs here already. An approval is needed only to start. */
  readonly isRunning?: boolean;
  decide(decision: Decision, why: Reason): void;
}

/** Returns a proposal's status under the link's current terms. A rule's approval lasts as long as the rule. */
function approvalStatusOf(
  link: LinkRecord | undefined,
  proposal: Proposal,
  nowMs: number,
): Omit<Approval["status"], "runsLocally"> {
  const { approval, refusal, spec, needsPerson, isRunning } = proposal;
  if (refusal) return { state: "Rejected", message: refusal.message };
  if (isRunning) return { state: "Approved", message: "it runs here; to stop it, reject it" };
  if (!needsPerson && rulesAdmit(link?.spec.autoApprove ?? [], spec.groups))
    return { state: "Approved", message: "by a rule" };
  if (!approval) return { state: "Pending" };
  const state = approval.expiresAtMs > nowMs ? "Approved" : "Expired";
  return { state, message: `by ${approval.by}`, expiresAt: toTime(approval.expiresAtMs) };
}

export function whyUnapproved(link: LinkRecord | undefined, proposal: Proposal, nowMs: number): Reason | undefined {
  const { state } = approvalStatusOf(link, proposal, nowMs);
  const advice = `see it with "muster describe approval ${proposal.id}", and then approve or reject it`;
  if (state === "Pending")
    return { reason: "AwaitingApproval", message: `${proposal.host} asks to run it here; ${advice}` };
  return state === "Expired"
    ? { reason: "ApprovalExpired", message: `its approval has expired; ${advice}` }
    : undefined;
}

/** Lets admins here approve or reject hosts' swarms, and hosts' jobs that have not started. */
export class Approvals {
  /** The id of the proposal that each user was last shown, keyed by the user and each reference to it. */
  readonly #shown = new Map<string, string>();

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer" | "audit" | "work">,
    private readonly links: Links,
    private readonly proposals: () => Proposal[],
  ) {}

  all(actor: Actor): Approval[] {
    requireAdmin(actor, "see what other parties ask to run");
    return this.proposals().map((proposal) => this.#show(actor, proposal, [proposal.id]));
  }

  get(actor: Actor, reference: string): Approval {
    requireAdmin(actor, "see what other parties ask to run");
    const proposal = this.#find(reference);
    return this.#show(actor, proposal, referencesTo(proposal));
  }

  /**
   * Approves a proposal, unless it is not the one that the user was shown: a host can put other work under a name at
   * any moment, and can name its work after an id of this party's.
   */
  approve(actor: Actor, reference: string): Promise<Approval> {
    requireAdmin(actor, "approve other parties' work");
    const why = { reason: "Approved", message: `approved by ${actor.user}` };
    return this.services.work.hasJob(reference).then((isJobId) =>
      this.#decide(actor, reference, why, ({ id, host }) => {
        const meant = isJobId ? reference : (this.#shown.get(`${actor.user} ${reference}`) ?? id);
        if (meant !== id) {
          const advice = `see it with "muster describe approval ${id}", and approve that id`;
          throw new MusterError("Conflict", `${host} has put ${id} in the place of ${meant}; ${advice}`);
        }
        const ttlMs = parseDuration(this.links.get(host)?.spec.approvalTtl ?? 0);
        return { approval: { by: actor.user, expiresAtMs: this.services.clock.now() + ttlMs } };
      }),
    );
  }

  reject(actor: Actor, reference: string, reason: string | undefined): Promise<Approval> {
    requireAdmin(actor, "reject other parties' work");
    const refusal = { reason: REJECTED_BY_PERSON, message: reason || "no reason was given" };
    return this.#decide(actor, reference, { reason: "Refused", message: `rejected by ${actor.user}` }, () => ({
      refusal,
    }));
  }

  #decide(actor: Actor, reference: string, why: Reason, choose: (proposal: Proposal) => Decision): Promise<Approval> {
    return this.services.committer.durably(() => {
      const proposal = this.#find(reference);
      if (proposal.refusal) throw new MusterError("Conflict", `${proposal.name} has been rejected`);
      const decision = choose(proposal);
      proposal.decide(decision, why);
      for (const alias of referencesTo(proposal)) this.#shown.delete(`${actor.user} ${alias}`);
      this.services.audit.record(actor, [`Approval/${proposal.id}`], `${proposal.name} of ${proposal.host}`);
      return this.#view({ ...proposal, ...decision });
    });
  }

  #find(reference: string): Proposal {
    const all = this.proposals();
    const exact = all.filter(({ id }) => id === reference);
    const matches = exact[0] ? exact : all.filter(({ name, idAtHost }) => name === reference || idAtHost === reference);
    const waiting = matches.filter((each) => ["Pending", "Expired"].includes(this.#view(each).status.state));
    const [first, second] = waiting[0] ? waiting : matches;
    if (first && !second) return first;
    if (!first) {
      throw new MusterError(
        "NotFound",
        `nothing called ${quote(reference)} waits to start here; see: muster get approvals`,
      );
    }
    const ids = list(
      matches.map(({ id, host }) => `${id} (of ${host})`),
      "or",
    );
    throw new MusterError("Conflict", `${quote(reference)} could mean ${ids}; give the id`);
  }

  #show({ user }: Actor, proposal: Proposal, aliases: readonly string[]): Approval {
    for (const alias of aliases) this.#shown.set(`${user} ${alias}`, proposal.id);
    keepNewest(this.#shown, MOST_SHOWN);
    return this.#view(proposal);
  }

  #view(proposal: Proposal): Approval {
    const { of, id, name, host, createdAtMs, spec } = proposal;
    return {
      apiVersion: API_VERSION,
      kind: "Approval",
      metadata: { name, id, of, party: host, createdAt: toTime(createdAtMs) },
      spec,
      status: {
        ...approvalStatusOf(this.links.get(host), proposal, this.services.clock.now()),
        runsLocally: spec.clusters !== undefined,
      },
    };
  }
}

function referencesTo({ id, name, idAtHost }: Proposal): string[] {
  return [id, name, idAtHost];
}
