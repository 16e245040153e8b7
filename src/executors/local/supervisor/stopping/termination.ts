import { setMaxListeners } from "node:events";
import { backoffMs } from "../../../../runtime/backoff.ts";
import { sleep, systemClock } from "../../../../runtime/clock.ts";
import { GUEST_RENDEZVOUS } from "../../../wrappers.ts";
import type { ProcessFamilies } from "../processes/families.ts";
import { type ProcessFamily, signal } from "../processes/family.ts";
import { type Branch, flatten, treesOf } from "./tree.ts";

/** How long a process that is about to end by itself is waited for, if that is within a quarter of the time left. */
const MOMENT_MS = 2_000;
/** The pause stays well under the 100 ms after which torchrun notices that a rank has ended. */
const POLLING = { firstMs: 1, longestMs: 20 };
const BETWEEN_ROUNDS_MS = 50;

/**
 * Gives each of a task's processes SIGTERM once, from the inside out: its programs first, and what wraps them when they
 * have ended. Meanwhile a wrapper is paused, so that it neither goes on to its next command, nor closes the program's
 * pipes, nor passes on a second signal. The Kubernetes executor's preStop hook does the same in a pod.
 */
export class Termination {
  /** Pipes that something writes to while it ends. Their readers must outlive it. */
  readonly #pipes = new Set<string>();
  readonly #over = new AbortController();

  static begin(family: ProcessFamily, families: ProcessFamilies): Termination {
    const termination = new Termination(family, families);
    void termination.#run();
    return termination;
  }

  private constructor(
    private readonly family: ProcessFamily,
    private readonly families: ProcessFamilies,
  ) {
    setMaxListeners(0, this.#over.signal);
  }

  /** Stops signalling, once nothing is left of the task. */
  close(): void {
    this.#over.abort();
  }

  /** The first round is for the main process and what is under it, and later ones for what has lost its parent. */
  async #run(): Promise<void> {
    const { family, families } = this;
    const over = this.#over.signal;
    for (let isFirst = true; !over.aborted; isFirst = false) {
      families.refresh();
      const trees = treesOf(family.members, families.table).filter(({ pid }) => !isFirst || pid === family.session);
      this.#notePipes(flatten(trees));
      await this.#endThoseThatNeedTime(trees);
      await this.#endAtOnce(this.#plainAmong(trees));
      await sleep(systemClock, isFirst ? 0 : BETWEEN_ROUNDS_MS, over);
    }
  }

  #notePipes(branches: readonly Branch[]): void {
    for (let known = -1; known < this.#pipes.size; ) {
      known = this.#pipes.size;
      const writers = branches.filter((branch) => branch.needsTime || this.#isReader(branch));
      for (const pipe of writers.flatMap(({ outputs }) => outputs)) this.#pipes.add(pipe);
    }
  }

  #isReader({ input }: Branch): boolean {
    return input !== undefined && this.#pipes.has(input);
  }

  /** A plain reader, such as tee, gets no SIGTERM at all. It ends when its input does. */
  #plainAmong(siblings: readonly Branch[], parent?: Branch): Branch[] {
    return siblings.filter((branch) => !branch.needsTime && !this.#isDownstream(branch, parent));
  }

  #isDownstream(branch: Branch, parent: Branch | undefined): boolean {
    return this.#isReader(branch) && branch.input !== parent?.input;
  }

  async #end(branch: Branch): Promise<void> {
    const { role, children } = branch;
    const plain = this.#plainAmong(children, branch);
    if (role === "runner") {
      await this.#endThoseThatNeedTime(children, branch);
      await this.#endAtOnce(plain);
      if (children.length > 0) await this.#awaitBriefly([branch]);
      return this.#endAtOnce([{ ...branch, children: [] }]);
    }

    const isPaused = children.some(({ needsTime }) => needsTime);
    const serves =
      role === "launcher" && !this.families.table.variableOf(branch.pid, "PET_RDZV_CONF")?.startsWith(GUEST_RENDEZVOUS);
    if (isPaused && !serves) await this.#pause(branch);
    const inner = this.#endThoseThatNeedTime(children, branch);
    if (isPaused && serves) {
      // A launcher serves its ranks' rendezvous, so it runs until it could take the end of a rank for a failure.
      await this.#until(() => children.some(this.#hasEnded));
      await this.#pause(branch);
    }
    await inner;
    this.#send(branch, "SIGTERM");
    if (isPaused) this.#send(branch, "SIGCONT");
    // A trap runs only after the shell's command, which may be a short one that should not be cut off.
    if (role === "trap") await this.#awaitBriefly(plain);
    await this.#endAtOnce(plain);
    await this.#until(() => this.#hasEnded(branch));
  }

  async #endThoseThatNeedTime(siblings: readonly Branch[], parent?: Branch): Promise<void> {
    const readers = siblings.filter((branch) => this.#isDownstream(branch, parent));
    const writers = siblings.filter((branch) => branch.needsTime && !readers.includes(branch));
    const written = Promise.all(writers.map((branch) => this.#end(branch)));
    const endReader = async (reader: Branch): Promise<void> => {
      // This reader reads what its parent writes, so its turn comes in a later round.
      if (parent?.outputs.includes(reader.input ?? "")) return;
      // This reader could be the program that must save its state, so it does not wait for its writers for ever.
      await Promise.race([written, sleep(systemClock, this.#leftMs / 2, this.#over.signal)]);
      await this.#awaitBriefly([reader]);
      if (reader.needsTime) await this.#end(reader);
    };
    await Promise.all([written, ...readers.map(endReader)]);
  }

  async #endAtOnce(branches: readonly Branch[]): Promise<void> {
    const all = flatten(branches);
    for (const branch of all) this.#send(branch, "SIGTERM");
    await this.#until(() => all.every(this.#hasEnded));
  }

  /**
   * Pauses a process and waits to see it paused, since a shell with job control would otherwise notice that its own
   * child has paused.
   */
  async #pause(branch: Branch): Promise<void> {
    this.#send(branch, "SIGSTOP");
    await this.#until(() => this.families.table.stateOf(branch) !== "running", this.#momentMs);
  }

  #awaitBriefly(branches: readonly Branch[]): Promise<void> {
    return this.#until(() => branches.every(this.#hasEnded), this.#momentMs);
  }

  async #until(isSo: () => boolean, timeoutMs = Infinity): Promise<void> {
    const untilMs = performance.now() + timeoutMs;
    for (let looks = 1; !this.#over.signal.aborted && performance.now() < untilMs && !isSo(); looks++) {
      await sleep(systemClock, backoffMs(POLLING, looks));
    }
  }

  get #leftMs(): number {
    return this.family.killAtMs - performance.now();
  }

  get #momentMs(): number {
    return Math.min(MOMENT_MS, this.#leftMs / 4);
  }

  readonly #hasEnded = (branch: Branch): boolean => this.families.table.stateOf(branch) === "ended";

  #send(branch: Branch, name: NodeJS.Signals): void {
    if (!this.#hasEnded(branch)) signal(branch.pid, name);
  }
}
