import type { AnyExecutor } from "../../../executors/pods.ts";
import { parseDuration } from "../../../model/duration.ts";
import type { Reason } from "../../../scheduler/types.ts";
import type { Collections } from "../../../store/collections.ts";
import type { Committer } from "../../../store/committer.ts";
import { StoredList } from "../../../store/stored-list.ts";
import {
  MEMBERS,
  type SiteRecord,
  SWARMS,
  type SwarmJobDefinition,
  type SwarmRecord,
  type TemplateRecord,
} from "../../../store/swarms.ts";
import { type Jobs, type LiveJob, whyAwaiting } from "../../jobs/index.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { Parties, PartiesRef } from "../../parties/index.ts";
import { MemberOf } from "./member.ts";

export type Member = MemberOf<LiveSwarm>;

export interface SwarmJob extends LiveJob {
  readonly definition: SwarmJobDefinition;
}

export type SwarmDeps = Pick<Kernel, "committer"> & { readonly jobs: Jobs; readonly parties: PartiesRef };

/** A swarm, and the job whose tasks are its members. */
export class LiveSwarm {
  /** A member's position in this list is its index. */
  readonly members: Member[] = [];
  readonly items: StoredList;
  /** The member that may be working on each item. An item is assigned only while it is not in here. */
  readonly holders = new Map<string, Member>();
  /** Whether the members' shares are those of the present items and members. */
  isSpread = false;
  /** Stands for the latest placement while the first members are being placed. Nothing starts meanwhile. */
  placing: symbol | undefined;
  site: SiteRecord | undefined;
  /** What the swarm's cluster was last asked to host, and how that is going. */
  hosting: { executor: AnyExecutor; key: string; isDone?: boolean; problem?: string } | undefined;
  isBeingHosted = false;
  /** Why the rollout does not go on. */
  halt: Reason | undefined;
  /** A member that was removed during its trial. It runs with no items until it has passed or failed. */
  canary: Member | undefined;
  #peers: { site?: SiteRecord; count?: number; addresses: string[] } = { addresses: [] };

  constructor(
    private readonly deps: SwarmDeps,
    readonly job: SwarmJob,
    readonly record: SwarmRecord,
    listOf = (name: string) => new StoredList(name),
  ) {
    this.items = listOf(`${record.id}/items`);
  }

  get id(): string {
    return this.record.id;
  }

  get name(): string {
    return this.record.name;
  }

  get spec(): SwarmRecord["spec"] {
    return this.record.spec;
  }

  get isBeingDeleted(): boolean {
    return this.job.record.deleteWhenDone ?? false;
  }

  get wanted(): Member[] {
    return this.members.slice(0, this.spec.replicas);
  }

  get removed(): Member[] {
    return this.members.slice(this.spec.replicas);
  }

  /** Whether any member has an allocation. */
  get isPlaced(): boolean {
    return this.members.some(({ task }) => task?.allocation);
  }

  get committer(): Committer {
    return this.deps.committer;
  }

  get parties(): Parties | undefined {
    return this.deps.parties();
  }

  /** The collections of the coming commit. */
  get collections(): Collections {
    return this.committer.changes.collections;
  }

  ms(field: "handoverTimeout" | "readyTimeout" | "minReadyTime"): number {
    return parseDuration(this.spec[field]);
  }

  template(at: number): TemplateRecord {
    const template = this.job.definition.swarm?.templates[at];
    if (!template) throw new Error(`swarm ${this.name} has no template ${at}`);
    return template;
  }

  /** The first members' addresses. Every assignment has them all, so assignments share one list. */
  peers(count: number | undefined): string[] {
    const { site } = this;
    if (this.#peers.site !== site || this.#peers.count !== count) {
      this.#peers = { site, count, addresses: site?.addresses.slice(0, count) ?? [] };
    }
    return this.#peers.addresses;
  }

  whyAwaiting(): Reason {
    return whyAwaiting(this.deps.jobs, this.job.record);
  }

  addMember(template: number): void {
    const record = { swarm: this.id, index: this.members.length, template, attempt: 0, restarts: 0, failures: 0 };
    const member = new MemberOf<LiveSwarm>(this, record, (name) => new StoredList(name));
    this.members.push(member);
    this.saveMember(member);
  }

  save(): void {
    this.collections.set(SWARMS, this.id, this.record);
    this.job.touch();
  }

  saveMember(member: Member): void {
    this.collections.set(MEMBERS, member.id, member.record);
    this.job.touch();
  }

  /** Records an event, and gives its id. */
  note(event: string, why: Partial<Reason> = {}): number {
    const { name, state } = this.record;
    return this.committer.record({ kind: "Swarm", name, event, state, reason: why.reason, message: why.message });
  }
}
