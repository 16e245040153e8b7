import { sleep } from "../../../src/runtime/clock.ts";
import type { Scene } from "./scene.ts";

const IDLE_DEADLINE_MS = 20_000;

/** The network between Muster and one cluster. With `isShaky`, requests fail, answers are lost, and news is late. */
export class Network {
  isShaky = true;
  isReachable = true;
  /** The connection that is watching the cluster, if its server is alive and has not closed it. */
  current: Connection | undefined;

  constructor(readonly scene: Scene) {}

  delay(): number {
    return this.isShaky ? this.scene.chance.pick([0, 0, 0, 10, 700, 4000]) : 0;
  }

  /** Says whether a fault that strikes once in `count` times strikes now. */
  fails(count: number): boolean {
    return this.isShaky && this.scene.chance.oneIn(count);
  }

  send(...observations: object[]): void {
    this.current?.send(...observations);
  }

  setReachable(isReachable: boolean): void {
    this.isReachable = isReachable;
    if (!isReachable) this.current?.hangUp();
  }

  /** The server has died. What it had sent still arrives. */
  dropConnection(): void {
    this.current = undefined;
  }
}

/** One executor's connection. News arrives in order, and requests in any order. */
export class Connection {
  #report: (observation: object) => void;
  #isSilent = false;
  readonly #inTransit: (() => void)[] = [];

  constructor(private readonly network: Network) {}

  get isOpen(): boolean {
    return this.network.current === this;
  }

  open(report: (observation: object) => void): void {
    this.#report = report;
    this.network.current = this;
  }

  close(): void {
    if (this.isOpen) this.network.dropConnection();
  }

  hangUp(): void {
    if (this.isOpen) this.#report({ type: "unreachable", message: "no answer" });
  }

  /** Observations are lost, and nothing says so until the idle deadline. */
  goSilent(): void {
    this.#isSilent = true;
    this.network.scene.clock.after(IDLE_DEADLINE_MS, () => this.hangUp());
  }

  /** The observations arrive in one tick. */
  send(...observations: object[]): void {
    this.deliver(() => {
      for (const observation of observations) this.#report(observation);
    });
  }

  /** Calls `arrive` once all earlier news has arrived, unless the connection is lost first. */
  deliver(arrive: () => void): void {
    if (this.#isSilent) return;
    this.#inTransit.push(arrive);
    this.network.scene.clock.after(this.network.delay(), () => this.isOpen && this.#inTransit.shift()());
  }

  /** Resolves once all that has happened so far has been reported. On a lost connection it never does. */
  caughtUp(): Promise<void> {
    return new Promise((resolve) => this.deliver(resolve));
  }

  /** An error does not tell whether `act` has run. */
  async request<Result>(act: () => Result): Promise<Result> {
    const { network } = this;
    if (!this.isOpen) await new Promise(() => {});
    const fate = network.fails(3) ? network.scene.chance.pick(["refused", "answer lost"]) : "done";
    await sleep(network.scene.clock, network.delay());
    const result = fate === "refused" ? undefined : act();
    if (fate !== "done") throw new Error(fate);
    return result;
  }

  /** As with a bind in Kubernetes, an error means that `act` has not run, and a Lease keeps a dead server from acting. */
  async fencedRequest(act: () => void): Promise<void> {
    await sleep(this.network.scene.clock, this.network.delay());
    if (!this.isOpen) await new Promise(() => {});
    if (this.network.fails(4)) throw new Error("the bind failed");
    act();
  }
}
