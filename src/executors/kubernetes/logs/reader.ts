import { EventEmitter, once } from "node:events";
import { hasStatus } from "../../../kube/index.ts";
import { MusterError } from "../../../model/errors.ts";
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import { keepNewest } from "../../../runtime/newest.ts";
import type { LogOptions, Output, TaskRef } from "../../contract.ts";
import { containerOf, type PodView } from "../cache/pod-view.ts";
import type { Session } from "../session.ts";
import type { LogArchive } from "./archive.ts";
import type { LogKeeper } from "./keeper.ts";
import { streamLog } from "./stream.ts";

/** Where a task stands, for someone who wants its log. */
export interface LogSource {
  readonly pod: PodView | undefined;
  readonly hasEnded: boolean;
}

/** A log ends a moment before the pod's status says why. If it says nothing by then, the stream was cut. */
const STATUS_LAG_MS = 5_000;
const MOST_REMEMBERED = 10_000;

/** Reads a log from the kubelet while there is a pod, and from the archive after. */
export class LogReader {
  readonly #changes = new EventEmitter().setMaxListeners(0);
  /** Tasks that lately ended. With no pod and no saved log, they could not be told from those yet to start. */
  readonly #ended = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly archive: LogArchive,
    private readonly keeper: LogKeeper,
    private readonly sourceOf: (id: string) => LogSource | undefined,
  ) {}

  changed(id: string, hasEnded: boolean): void {
    if (hasEnded) this.#ended.add(id);
    else this.#ended.delete(id);
    keepNewest(this.#ended, MOST_REMEMBERED);
    this.#changes.emit(`task ${id}`);
  }

  async *read(task: TaskRef, options: LogOptions): AsyncGenerator<Output, void> {
    const signal = AbortSignal.any([options.signal, this.session.signal]);
    let sent = 0;
    try {
      // Each source starts from the beginning of the log.
      for await (const { offset, data } of this.#everything(task, { ...options, signal })) {
        const skipped = Math.max(sent - offset, 0);
        if (skipped >= data.length) continue;
        sent = offset + data.length;
        yield { offset: offset + skipped, data: data.subarray(skipped) };
      }
    } catch (error) {
      if (options.signal.aborted) return;
      this.session.signal.throwIfAborted();
      throw error;
    }
  }

  async *#everything(task: TaskRef, { follow, signal, ...asked }: LogOptions): AsyncGenerator<Output, void> {
    const { id } = task;
    const isMain = (asked.container ?? MAIN_CONTAINER) === MAIN_CONTAINER;
    const hasEnded = (): boolean => this.sourceOf(id)?.hasEnded ?? this.#ended.has(id);
    for (;;) {
      if (hasEnded()) await this.keeper.settled(id);
      const saved = isMain ? await this.archive.read(task) : undefined;
      const pod = this.sourceOf(id)?.pod;
      // The kubelet may have more of it than was saved.
      if (saved && (!pod || (saved.isWhole && saved.offset === 0))) return yield saved;
      const container = pod && containerOf(pod, asked.container);
      const state = (): string | undefined => this.sourceOf(id)?.pod?.progress.logs?.get(container ?? "");
      if (!pod || !state()) {
        if (follow && !hasEnded()) {
          await this.#change(id, signal);
          continue;
        }
        if (pod || isMain) return;
        throw new MusterError("NotFound", "its pod is gone, and only the log of its main container is kept");
      }

      try {
        yield* streamLog(this.session.client, pod, { container, follow, signal });
      } catch (error) {
        if (saved?.isWhole && !signal.aborted) return yield saved;
        const isGoing = hasStatus(error, 404) || (this.sourceOf(id)?.pod?.isTerminating ?? true);
        if (!isGoing || signal.aborted) throw error;
        if (follow && !hasEnded()) {
          await this.#change(id, signal, STATUS_LAG_MS);
          continue;
        }
        if (hasEnded()) await this.keeper.settled(id);
        const rest = isMain ? await this.archive.read(task) : undefined;
        if (rest) yield rest;
        return;
      }
      const isOver = (): boolean => state() !== "open" || hasEnded();
      const untilMs = Date.now() + STATUS_LAG_MS;
      while (follow && !isOver() && Date.now() < untilMs) await this.#change(id, signal, untilMs - Date.now());
      if (!follow || isOver()) return;
    }
  }

  async #change(id: string, signal: AbortSignal, withinMs?: number): Promise<void> {
    const timer = withinMs === undefined ? undefined : setTimeout(() => this.#changes.emit(`task ${id}`), withinMs);
    await once(this.#changes, `task ${id}`, { signal }).finally(() => clearTimeout(timer));
  }
}
