import type { Actor } from "../../auth/actor.ts";
import type { PartyServices } from "../../control/index.ts";
import type { Collections } from "../../store/collections.ts";
import { DECISIONS, type DecisionRecord } from "../../store/federation-records.ts";
import { Ledger } from "../ledger.ts";
import { REJECTED_BY_PERSON } from "./disclosure.ts";
import type { Proposal } from "./proposal.ts";

/** Carries out people's decisions on hosts' work, and remembers the latest by the work's id. */
export class Decisions {
  readonly past: Ledger<DecisionRecord>;

  constructor(
    private readonly services: Pick<PartyServices, "clock" | "committer">,
    stored: Collections,
  ) {
    this.past = new Ledger(services.committer, DECISIONS, stored, ({ work }) => work.id);
  }

  approve({ user }: Actor, { work, decide }: Proposal, ttlMs: number): void {
    const atMs = this.services.clock.now();
    const approval = { by: user, expiresAtMs: atMs + ttlMs };
    decide({ approval }, { reason: "Approved", message: `approved by ${user}` });
    this.past.add({ work, state: "Approved", by: user, atMs });
  }

  reject({ user }: Actor, { work, decide }: Proposal, reason: string | undefined): void {
    const message = reason || "no reason was given";
    const refusal = { reason: REJECTED_BY_PERSON, message };
    decide({ refusal }, { reason: REJECTED_BY_PERSON, message: `rejected by ${user}` });
    this.past.add({ work, state: "Rejected", by: user, atMs: this.services.clock.now(), message });
  }

  /** Returns the last decision on any swarm that the host has offered under this name. */
  lastOnSwarm(host: string, name: string): DecisionRecord | undefined {
    return this.past.all().findLast(({ work }) => work.of === "Swarm" && work.host === host && work.name === name);
  }
}
