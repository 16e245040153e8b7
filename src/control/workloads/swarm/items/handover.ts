// Brings each member's assignment to its share. No other code changes who holds an item.

import { randomBytes } from "node:crypto";
import { formatDuration } from "../../../../model/duration.ts";
import type { IsDue, LiveTask } from "../../../jobs/index.ts";
import type { LiveSwarm, Member } from "../live-swarm.ts";

export function handOver(swarm: LiveSwarm, isDue: IsDue): void {
  const step = new Handover(swarm, isDue);
  for (const member of swarm.members) {
    const { task } = member;
    if (task?.state === "Allocated") step.start(member, task);
    else if (!task || member.record.version === undefined) continue;
    else if (member.isLive) step.tell(member, task);
    else step.restart(member, task);
  }
}

/** The member has acted on its assignment, and so has given up what is no longer in it. */
export function release(member: Member): void {
  const { swarm, record, releasing } = member;
  for (const item of releasing.items) swarm.holders.delete(item);
  releasing.set(swarm.collections, []);
  record.owesAnswer = member.answerByMs = undefined;
  swarm.saveMember(member);
}

/** Frees all of a member's items. Its task must be known to have ended. */
export function releaseAll(member: Member): void {
  release(member);
  for (const item of member.items) member.swarm.holders.delete(item);
  member.setVersion(undefined);
  member.record.token = undefined;
  publish(member);
}

function publish(member: Member): void {
  const told = member.record.version === undefined ? undefined : member.assignment;
  member.swarm.committer.afterCommit(() => {
    member.told = told;
    for (const listener of member.listeners) listener();
  });
}

class Handover {
  #version: number | undefined;

  constructor(
    private readonly swarm: LiveSwarm,
    private readonly isDue: IsDue,
  ) {}

  /** A program that cannot be told of a change keeps its allocation and waits until it can have its whole share. */
  start(member: Member, task: LiveTask): void {
    const items = member.isLive ? [] : this.#gainsAtOnce(member);
    if (!items) return;
    if (member.isLive) member.record.token = `${member.id}.${randomBytes(24).toString("base64url")}`;
    this.#assign(member, items);
    task.start();
  }

  restart(member: Member, task: LiveTask): void {
    if (member.difference.losses.length === 0 && !this.#gainsAtOnce(member)?.length) return;
    task.stop("Handover", "its items have changed");
  }

  /** A live member is told one change at a time: the next waits for the answer to this one. */
  tell(member: Member, task: LiveTask): void {
    const { record, swarm } = member;
    if (record.owesAnswer) return this.#awaitAnswer(member, task);
    if (task.record.startedAtMs === undefined) return;
    const { gains, losses } = member.difference;
    const free = gains.filter((item) => !swarm.holders.has(item));
    record.owesAnswer = free.length + losses.length > 0 || undefined;
    if (!record.owesAnswer && record.peerCount === swarm.spec.replicas) return;
    const lost = new Set(losses);
    member.releasing.set(swarm.collections, losses);
    this.#assign(member, [...member.items.filter((item) => !lost.has(item)), ...free]);
  }

  #awaitAnswer(member: Member, task: LiveTask): void {
    const timeoutMs = this.swarm.ms("handoverTimeout");
    member.answerByMs ??= this.swarm.job.nowMs + timeoutMs;
    if (!this.isDue(member.answerByMs)) return;
    const message = `it did not acknowledge version ${member.record.version} within ${formatDuration(timeoutMs)}`;
    task.stop("Unresponsive", message);
  }

  /** The member's gains that are free, or undefined while more of them soon will be. */
  #gainsAtOnce({ difference: { gains } }: Member): string[] | undefined {
    const { holders } = this.swarm;
    const holding = new Set(gains.map((item) => holders.get(item)));
    if ([...holding].some((holder) => holder && !this.#isOverdue(holder))) return undefined;
    return gains.filter((item) => !holders.has(item));
  }

  /** Whether the holder should have ended by now. Nobody waits for its items then, though they stay its own. */
  #isOverdue(holder: Member): boolean {
    if (holder.isCutOff) return true;
    if (!holder.isStopping) return false;
    holder.stoppingSinceMs ??= this.swarm.job.nowMs;
    return this.isDue(holder.stoppingSinceMs + this.swarm.job.gracePeriodMs + this.swarm.ms("handoverTimeout"));
  }

  #assign(member: Member, items: readonly string[]): void {
    const { swarm } = this;
    for (const item of items) {
      const holder = swarm.holders.get(item) ?? member;
      if (holder !== member) throw new Error(`${item} is granted to ${member.id} while ${holder.id} holds it`);
      swarm.holders.set(item, member);
    }
    // An event's id rises through restarts, and even from a deleted swarm to the next of its name.
    this.#version ??= swarm.note("Assigned", { message: `version ${swarm.committer.nextEventId}` });
    swarm.record.version = this.#version;
    swarm.save();
    member.assigned.set(swarm.collections, items);
    member.setVersion(this.#version);
    member.record.peerCount = swarm.spec.replicas;
    swarm.saveMember(member);
    publish(member);
  }
}
