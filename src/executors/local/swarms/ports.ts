import { KeyedLock } from "../../../runtime/keyed-lock.ts";
import type { Port } from "../../contract.ts";
import type { OwnPorts, SwarmFiles } from "./files.ts";

/** Members share one network, so each has ports of its own. A member keeps them for as long as the swarm exists. */
export class MemberPorts {
  /** The members' ports, by job and then by index. */
  readonly #known = new Map<string, OwnPorts[]>();
  readonly #lock = new KeyedLock();

  constructor(
    private readonly files: SwarmFiles,
    private readonly freePort: () => Promise<number>,
  ) {}

  /** Returns the ports of the members from index `from` up to `to`, and picks those that they lack. */
  of(jobId: string, ports: readonly Port[], from: number, to: number): Promise<OwnPorts[]> {
    return this.#lock.run(jobId, async () => {
      const known = this.#known.get(jobId) ?? (await this.files.ports(jobId));
      this.#known.set(jobId, known);
      const requested = Array.from({ length: to - from }, (_, at) => ({ ...known[from + at] }));
      const lacks = requested.flatMap((own) => ports.flatMap(({ port }) => (port in own ? [] : { own, port })));
      if (lacks.length === 0) return requested;
      // A member that is between two tasks does not listen, so its port would pass for free.
      const taken = new Set([...this.#known.values()].flat().flatMap(Object.values));
      for (const { own, port } of lacks) own[port] = await this.#pick(taken);
      const all = Array.from(
        { length: Math.max(known.length, to) },
        (_, at) => requested[at - from] ?? known[at] ?? {},
      );
      await this.files.putPorts(jobId, all);
      this.#known.set(jobId, all);
      return requested;
    });
  }

  forget(jobId: string): void {
    this.#known.delete(jobId);
  }

  async #pick(taken: Set<number>): Promise<number> {
    for (let tries = 0; tries <= taken.size; tries++) {
      const port = await this.freePort();
      if (taken.size < taken.add(port).size) return port;
    }
    throw new Error("no port is free for a member to listen on");
  }
}
