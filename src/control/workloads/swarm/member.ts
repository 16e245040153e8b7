import type { PodNode } from "../../../executors/pods.ts";
import type { Assignment } from "../../../model/schemas/swarm.ts";
import { MEMBER_GROUP } from "../../../model/swarm-names.ts";
import type { StoredList } from "../../../store/stored-list.ts";
import type { SwarmMemberRecord, SwarmRecord, TemplateRecord } from "../../../store/swarms.ts";
import type { LiveTask } from "../../jobs/index.ts";

/** What separates a member's assignment from its share. */
interface Difference {
  readonly gains: readonly string[];
  readonly losses: readonly string[];
}

/** What a member needs of its swarm. */
interface MemberOwner {
  readonly record: SwarmRecord;
  readonly canary: object | undefined;
  template(at: number): TemplateRecord;
  peers(count: number | undefined): string[];
}

/** One index of a swarm. A member outlasts the tasks that run it, and stays when the swarm shrinks. */
export class MemberOf<Swarm extends MemberOwner> {
  task: LiveTask | undefined;
  /** The items of the last assignment. They are kept past the task's end, so that the member can get them again. */
  readonly assigned: StoredList;
  /** Items that have left the assignment. They stay the member's until it says that it has given them up. */
  readonly releasing: StoredList;
  /** The last assignment that has been stored, and so may be shown to the member. */
  told: Assignment | undefined;
  readonly listeners = new Set<() => void>();
  /** This deadline is not stored: no member can answer a server that is away, so a new server starts it anew. */
  answerByMs: number | undefined;
  stoppingSinceMs: number | undefined;
  #share: readonly string[] = [];
  #difference: Difference | undefined;

  constructor(
    readonly swarm: Swarm,
    readonly record: SwarmMemberRecord,
    listOf: (name: string) => StoredList,
  ) {
    this.assigned = listOf(`${this.id}/assigned`);
    this.releasing = listOf(`${this.id}/releasing`);
  }

  get index(): number {
    return this.record.index;
  }

  /** What the member's tasks are called. */
  get name(): string {
    return `${MEMBER_GROUP}-${this.index}`;
  }

  get id(): string {
    return `${this.record.swarm}-${this.name}`;
  }

  /** The template that the member's task runs, or else that its next task will. */
  get template(): TemplateRecord {
    return this.swarm.template(this.task?.group ?? this.record.template);
  }

  get isLive(): boolean {
    return this.template.handover === "live";
  }

  get isWanted(): boolean {
    return this.index < this.swarm.record.spec.replicas;
  }

  get shouldRun(): boolean {
    return this.isWanted || this.swarm.canary === this;
  }

  /** The member has been given the newest template, though its task may still run another. */
  get isUpdated(): boolean {
    return this.record.template === this.swarm.record.template;
  }

  get runsAnotherTemplate(): boolean {
    return this.task !== undefined && this.task.group !== this.record.template;
  }

  /** The member's task must stop, because of a new size or template. */
  get isLeaving(): boolean {
    return !this.shouldRun || this.runsAnotherTemplate;
  }

  get isStopping(): boolean {
    return this.task?.state === "Killing";
  }

  get isReady(): boolean {
    return this.record.readySinceMs !== undefined && !this.isStopping && !this.isCutOff;
  }

  get node(): PodNode | undefined {
    return this.task?.allocation && this.task.node?.description;
  }

  /** The member's node does not answer, so it may or may not be running. */
  get isCutOff(): boolean {
    return this.node?.unreachable ?? false;
  }

  /** The items that the member's task has been told to work on. */
  get items(): readonly string[] {
    return this.record.version === undefined ? [] : this.assigned.items;
  }

  get heldCount(): number {
    return this.items.length + this.releasing.items.length;
  }

  get assignment(): Assignment {
    const { version = 0, index, peerCount } = this.record;
    return { version, index, items: [...this.items], peers: this.swarm.peers(peerCount) };
  }

  /** The items that the member should hold. */
  get share(): readonly string[] {
    return this.#share;
  }

  set share(items: readonly string[]) {
    this.#share = items;
    this.#difference = undefined;
  }

  get difference(): Difference {
    if (this.#difference) return this.#difference;
    const losses = new Set(this.items);
    const gains = this.#share.filter((item) => !losses.delete(item));
    this.#difference = { gains, losses: [...losses] };
    return this.#difference;
  }

  /** The version is undefined once the member's task has ended. */
  setVersion(version: number | undefined): void {
    this.record.version = version;
    this.#difference = undefined;
  }
}
