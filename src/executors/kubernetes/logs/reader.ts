import { EventEmitter, once } from "node:events";
import { MusterError } from "../../../model/errors.ts";
import { UNKNOWN_GAP_BYTES } from "../../../model/log-gaps.ts";
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import { keepNewest } from "../../../runtime/newest.ts";
import type { LogOptions, Output, TaskRef } from "../../contract.ts";
import { heldSeries, logSeries } from "../../logs/layout.ts";
import { LogReader } from "../../logs/reader.ts";
import { containerOf, type PodView } from "../cache/pod-view.ts";
import type { ClusterSession } from "../session.ts";
import type { LogArchive } from "./archive.ts";
import { loadCursor } from "./cursor.ts";
import { type CopyFiles, cursorPath, safeRef } from "./files.ts";
import { type LogKeeper, mainOf } from "./keeper.ts";
import type { KeptLog } from "./kept-log.ts";
import { isGone } from "./stream.ts";

/** The state of a task, as a reader of its log needs it. */
export interface LogSource {
  readonly pod: PodView | undefined;
  readonly hasEnded: boolean;
}

export interface PodLogParts {
  readonly files: CopyFiles;
  readonly keeper: LogKeeper;
  readonly archive: LogArchive;
  readonly sourceOf: (id: string) => LogSource | undefined;
}

interface CopySource {
  readonly main: string;
  readonly container: string;
  readonly stem: string;
  /** The pod from which the copy is brought up to date. */
  readonly pod?: PodView;
}

const MOST_REMEMBERED = 10_000;
const NOTHING = new Uint8Array();

/** Reads a pod's log from its copy, which it has brought up to date. So a slow reader never holds the kubelet back. */
export class PodLogReader {
  readonly #changes = new EventEmitter().setMaxListeners(0);
  /** Tasks that lately ended. With no pod, they could not be told from those yet to start. */
  readonly #ended = new Set<string>();

  constructor(
    private readonly session: ClusterSession,
    private readonly parts: PodLogParts,
  ) {}

  changed(id: string, hasEnded: boolean): void {
    if (hasEnded) this.#ended.add(id);
    else this.#ended.delete(id);
    keepNewest(this.#ended, MOST_REMEMBERED);
    this.#changes.emit(`task ${id}`);
  }

  async *read(task: TaskRef, options: LogOptions): AsyncGenerator<Output, void> {
    const signal = AbortSignal.any([options.signal, this.session.signal]);
    const letGo = this.parts.files.hold(task.jobId);
    try {
      for await (const output of this.#everything(task, { ...options, signal })) {
        signal.throwIfAborted();
        yield output;
      }
      signal.throwIfAborted();
    } catch (error) {
      if (options.signal.aborted) return;
      this.session.signal.throwIfAborted();
      throw error;
    } finally {
      await letGo();
    }
  }

  async *#everything(task: TaskRef, options: LogOptions): AsyncGenerator<Output, void> {
    const { files, archive } = this.parts;
    const pod = await this.#podOnceLogged(task, options);
    const main = pod ? mainOf(pod) : MAIN_CONTAINER;
    const container = (pod ? containerOf(pod, options.container) : options.container) ?? main;
    const other = container === main ? undefined : container;
    const stem = files.stem(task, other);
    // Another replica may have copied more of the log than this one has, or than the kubelet still has.
    const mayBeStored =
      !(pod && pod.progress.logs?.get(container) !== "closed") && !loadCursor(cursorPath(stem)).isFinal;
    const restored = mayBeStored ? await archive.restore(task, other) : undefined;
    try {
      const source = { main, container, ...(restored ? { stem: restored.stem } : { stem, pod }) };
      yield* this.#fromCopy(task, source, options);
    } finally {
      await restored?.remove();
    }
  }

  async *#fromCopy(task: TaskRef, source: CopySource, options: LogOptions): AsyncGenerator<Output, void> {
    const { files, keeper } = this.parts;
    const { follow, signal } = options;
    const { pod, main, container, stem } = source;
    const reader = new LogReader(
      container === main ? [heldSeries(files.root, safeRef(task)), logSeries(stem)] : [logSeries(stem)],
    );

    const log = pod?.progress.logs?.has(container) ? keeper.open(task, pod, container) : undefined;
    if (log && follow) yield* this.#follow(log, reader, signal);
    else await (log ? log.refresh() : keeper.settled(task.id));
    yield* reader.readOn({ isLast: true });

    const { isSpent } = log?.copy.cursor ?? loadCursor(cursorPath(stem));
    const failure = log && this.#failureOf(log);
    const { offset } = reader;
    if (failure) throw failure;
    if (log?.isOver && log.copy.size > offset) yield { offset: log.copy.size, data: NOTHING, gap: "notSaved" };
    // A copy that may yet grow has no gap at its end, which would take the place of its next byte.
    if (isSpent || (log && !log.isOver)) return;
    if (!pod && offset === 0 && container !== main) {
      throw new MusterError("NotFound", "its pod is gone, and only the log of its main container is kept");
    }
    if (log || offset > 0 || (options.hasStarted && container === main))
      yield unread(Math.max(offset, log?.copy.size ?? 0));
  }

  /** Returns the task's pod. With `follow` it waits for the container to start, or for the task to end without that. */
  async #podOnceLogged({ id }: TaskRef, { follow, signal, container }: LogOptions): Promise<PodView | undefined> {
    for (;;) {
      const { pod, hasEnded = this.#ended.has(id) } = this.parts.sourceOf(id) ?? {};
      if (!follow || hasEnded || pod?.progress.logs?.has(containerOf(pod, container) ?? "")) return pod;
      await once(this.#changes, `task ${id}`, { signal });
    }
  }

  async *#follow(log: KeptLog, reader: LogReader, signal: AbortSignal): AsyncGenerator<Output, void> {
    let wake = (): void => {};
    const onChange = (): void => wake();
    const leave = log.follow(onChange);
    signal.addEventListener("abort", onChange);
    try {
      while (!signal.aborted && !log.isOver && !this.#failureOf(log)) {
        const changed = new Promise<void>((resolve) => {
          wake = resolve;
        });
        yield* reader.readOn({ isLast: false });
        await changed;
      }
    } finally {
      signal.removeEventListener("abort", onChange);
      leave();
    }
  }

  /** A kubelet that no longer serves the log of a pod that is going is not at fault. */
  #failureOf({ task, failure, isOver }: KeptLog): unknown {
    const isGoing = isGone(failure) || (this.parts.sourceOf(task.id)?.pod?.isTerminating ?? true);
    return isOver || isGoing ? undefined : failure;
  }
}

function unread(offset: number): Output {
  return { offset: offset + UNKNOWN_GAP_BYTES, data: NOTHING, gap: "unread" };
}
