import { KubeError } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import { MAIN_CONTAINER } from "../../../model/schemas/pod-template.ts";
import { type Cancel, systemClock } from "../../../runtime/clock.ts";
import type { Output, TaskRef } from "../../contract.ts";
import type { PodView } from "../cache/pod-view.ts";
import type { Session } from "../session.ts";
import type { LogArchive } from "./archive.ts";
import { streamLog } from "./stream.ts";

const KEPT_BYTES = 1024 * 1024;
/** How long a kubelet may take to answer, or to send more of a log that is complete. */
const SILENCE_MS = 10_000;
/** How long a stop waits for the log to open. */
const HEAD_START_MS = 2_000;
/** How long a log may take to end once its pod has. */
const LAST_WORDS_MS = 10_000;

interface Copy {
  readonly jobId: string;
  readonly abort: AbortController;
  readonly opened: Promise<void>;
  /** Never rejects. */
  readonly done: Promise<"silent" | undefined>;
  cancelLimit?: Cancel;
}

/** Saves the end of a task's log before its pod goes. It does what it can: a dead kubelet must hold nothing up. */
export class LogKeeper {
  /** Those under way, by task. */
  readonly #copies = new Map<string, Copy>();

  constructor(
    private readonly session: Session,
    private readonly archive: LogArchive,
  ) {}

  /** Saves the log as it is now. Says if the node did not answer. */
  async save(task: TaskRef, pod: PodView): Promise<"silent" | undefined> {
    if (!pod.progress.logs?.has(mainOf(pod))) return undefined;
    const copy = this.#copies.get(task.id) ?? this.#begin(task, pod, false);
    this.finish(task.id, 6 * LAST_WORDS_MS);
    return copy.done;
  }

  /** Reads the log until its container ends, as the kubelet removes it right after. Resolves once reading has begun. */
  async follow(task: TaskRef, pod: PodView): Promise<void> {
    const { opened } = this.#copies.get(task.id) ?? this.#begin(task, pod, true);
    let cancel: Cancel | undefined;
    const tooLate = new Promise<void>((resolve) => {
      cancel = systemClock.after(HEAD_START_MS, resolve);
    });
    await Promise.race([opened, tooLate]);
    cancel?.();
  }

  /** The pod has ended, so its log is not waited for much longer. */
  finish(taskId: string, withinMs = LAST_WORDS_MS): void {
    const copy = this.#copies.get(taskId);
    if (copy) copy.cancelLimit ??= systemClock.after(withinMs, () => copy.abort.abort());
  }

  /** Resolves when no copy of the task's log is under way. */
  async settled(taskId: string): Promise<void> {
    await this.#copies.get(taskId)?.done;
  }

  /** Cuts short the copies of one job, or all. What they have read is saved. */
  async flush(jobId?: string): Promise<void> {
    const copies = [...this.#copies.values()].filter((copy) => copy.jobId === (jobId ?? copy.jobId));
    for (const { abort } of copies) abort.abort();
    await Promise.all(copies.map(({ done }) => done));
  }

  #begin(task: TaskRef, pod: PodView, follow: boolean): Copy {
    const abort = new AbortController();
    let onOpen = (): void => {};
    const opened = new Promise<void>((resolve) => {
      onOpen = resolve;
    });
    const done = this.#copy(task, pod, { follow, signal: abort.signal, onOpen })
      .catch((error) => {
        this.session.log.warn({ id: task.id, cause: messageOf(error) }, "cannot save a task's log");
        return undefined;
      })
      .finally(() => {
        onOpen();
        copy.cancelLimit?.();
        this.#copies.delete(task.id);
      });
    const copy: Copy = { jobId: task.jobId, abort, opened, done };
    this.#copies.set(task.id, copy);
    return copy;
  }

  async #copy(
    task: TaskRef,
    pod: PodView,
    options: { follow: boolean; signal: AbortSignal; onOpen: () => void },
  ): Promise<"silent" | undefined> {
    const earlier = await this.archive.read(task);
    if (earlier?.isWhole) return undefined;
    const pieces: Output[] = [];
    let length = 0;
    let failure: unknown;
    try {
      const limits = { timeoutMs: SILENCE_MS, idleMs: options.follow ? undefined : SILENCE_MS };
      for await (const piece of streamLog(this.session.client, pod, {
        ...options,
        ...limits,
        container: mainOf(pod),
      })) {
        pieces.push(piece);
        length = piece.offset + piece.data.length;
        while (pieces[1] && length - pieces[1].offset >= KEPT_BYTES) pieces.shift();
      }
    } catch (error) {
      failure = error;
      this.session.log.debug({ id: task.id, cause: messageOf(error) }, "a task's log could not be read to its end");
    }
    const isWhole = failure === undefined && (options.follow || pod.progress.logs?.get(mainOf(pod)) === "closed");
    if (isWhole || length > (earlier ? earlier.offset + earlier.data.length : 0)) {
      const data = Buffer.concat(pieces.map((piece) => piece.data)).subarray(-KEPT_BYTES);
      await this.archive.write(task, { offset: length - data.length, data, isWhole });
    }
    return failure instanceof KubeError && failure.reason === "DeadlineExceeded" ? "silent" : undefined;
  }
}

function mainOf({ containers: [main = MAIN_CONTAINER] }: PodView): string {
  return main;
}
