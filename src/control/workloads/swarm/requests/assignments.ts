import { hash, timingSafeEqual } from "node:crypto";
import { MusterError } from "../../../../model/errors.ts";
import type { Assignment } from "../../../../model/schemas/swarm.ts";
import { release } from "../items/handover.ts";
import type { Member } from "../live-swarm.ts";
import type { Swarms } from "../swarms.ts";

/** The only requests that a live member's token is good for. The token lasts as long as the member's task. */
export class Assignments {
  constructor(private readonly swarms: Swarms) {}

  /** Throws unless the token is a running member's. */
  check(token: string): void {
    this.#memberFor(token);
  }

  /** Answers once there is a version above `after`; or, when the signal aborts, with the one that there is. */
  async watch(token: string, after: number, signal: AbortSignal): Promise<Assignment> {
    const member = this.#memberFor(token);
    refuseIfUnsent(member, after);
    while ((member.told?.version ?? 0) <= after && member.record.token === token && !signal.aborted) {
      await change(member, signal);
    }
    const { told } = this.#memberFor(token);
    if (told) return told;
    throw new MusterError("Unavailable", "the assignment has not been stored yet");
  }

  async acknowledge(token: string, version: number): Promise<void> {
    const member = this.#memberFor(token);
    refuseIfUnsent(member, version);
    if (member.record.owesAnswer && version === member.record.version) release(member);
    await member.swarm.committer.flush();
  }

  #memberFor(token: string): Member {
    const [, swarm = "", index] = /^(\w+)-\w+-(\d+)\./.exec(token) ?? [];
    const found = this.swarms.find(swarm);
    // Any other answer could make a member exit that the backup knows nothing of.
    if (found?.job.record.restored) throw new MusterError("Unavailable", "the swarm is held after a restore");
    const member = found?.members[Number(index)];
    const expected = member?.record.token;
    const digest = (text: string): Buffer => hash("sha256", text, "buffer");
    if (member && expected !== undefined && timingSafeEqual(digest(token), digest(expected))) return member;
    throw new MusterError("Unauthorized", "the token is not that of a running member; send MUSTER_MEMBER_TOKEN");
  }
}

/** Makes a member exit whose items the server may not know, as when a database is put back without `muster restore`. */
function refuseIfUnsent({ told }: Member, version: number): void {
  const newest = told?.version ?? 0;
  if (version > newest) throw new MusterError("Invalid", `version ${version} was never sent; the newest is ${newest}`);
}

function change({ listeners }: Member, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      listeners.delete(wake);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    listeners.add(wake);
    signal.addEventListener("abort", wake);
  });
}
