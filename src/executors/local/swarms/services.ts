import { messageOf } from "../../../model/errors.ts";
import { KeyedLock } from "../../../runtime/keyed-lock.ts";
import { codeOf } from "../../../runtime/system-error.ts";
import type { Port } from "../../contract.ts";
import { LOOPBACK } from "./probe.ts";
import { ServicePort } from "./service-port.ts";

/** Keeps the ports of each swarm's service open. */
export class Services {
  /** The open ports, by job and then by port number. */
  readonly #open = new Map<string, Map<number, ServicePort>>();
  readonly #lock = new KeyedLock();
  #isClosed = false;

  /** `targets` gives the ready members' own ports for one port of the service. */
  constructor(private readonly targets: (jobId: string, port: number) => readonly number[]) {}

  /** Makes the service have just these ports, and says what is wrong if it cannot. */
  set(jobId: string, ports: readonly Port[]): Promise<string | undefined> {
    return this.#lock.run(jobId, () => this.#serve(jobId, this.#isClosed ? [] : ports));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#open.keys()].map((jobId) => this.set(jobId, [])));
  }

  async #serve(jobId: string, ports: readonly Port[]): Promise<string | undefined> {
    const open = this.#open.get(jobId) ?? new Map<number, ServicePort>();
    if (ports.length > 0) this.#open.set(jobId, open);
    for (const [port, service] of open) {
      if (ports.some((each) => each.port === port)) continue;
      open.delete(port);
      await service.close();
    }
    if (ports.length === 0) this.#open.delete(jobId);
    let problem: string | undefined;
    for (const { port } of ports.filter((each) => !open.has(each.port))) {
      try {
        open.set(port, await ServicePort.open(port, () => this.targets(jobId, port)));
      } catch (error) {
        const cause = codeOf(error) === "EADDRINUSE" ? "something else listens there" : messageOf(error);
        problem ??= `its service cannot listen on ${LOOPBACK}:${port}: ${cause}`;
      }
    }
    return problem;
  }
}
