import type { KubeClient } from "../../../kube/index.ts";
import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { LogWriter } from "../../logs/writer.ts";
import type { PodView } from "../cache/pod-view.ts";
import { type CopyPosition, type Cursor, loadCursor, saveCursor } from "./cursor.ts";
import { mayLackStart } from "./first-file.ts";
import { type LaterFile, LaterFiles } from "./later-files.ts";
import { OpenStream } from "./open-stream.ts";
import { nowUs, ROTATION_US, SILENCE_MS, SMALLEST_ROTATED_BYTES } from "./rotation.ts";
import { watchForRotation } from "./rotation-watch.ts";
import { Splice } from "./splice.ts";
import { isGone, type Sample, sampleLog } from "./stream.ts";

const SAVE_CURSOR_EVERY_MS = 1000;
/** A kubelet that finds the container ended in the middle of a rotation puts the file back within this time. */
const PUT_BACK_MS = 500;

export interface CopyPass {
  readonly pod: PodView;
  readonly container: string;
  readonly follow: boolean;
  readonly signal: AbortSignal;
  readonly onOpen: () => void;
  readonly onGrowth: () => void;
  /** Resolves to whether the pod's status says that the container has ended, now or in a moment. */
  readonly hasEnded: () => Promise<boolean>;
}

/** The copy of one container's log on the server's disk. */
export class LogCopy {
  readonly #position: CopyPosition;
  #savedAtMs = 0;
  /** When the log was last known to have no line. */
  #emptyAtUs = 0;
  /** True if the last stream was followed to the end of its file. */
  #isDrained = false;

  constructor(
    private readonly client: KubeClient,
    private readonly writer: LogWriter,
    private readonly cursorPath: string,
  ) {
    const cursor = loadCursor(cursorPath);
    this.#position = { cursor, isLate: false };
    writer.resume();
    if (writer.size < cursor.offset) writer.skip(cursor.offset - writer.size, "notSaved");
  }

  get size(): number {
    return this.writer.size;
  }

  get cursor(): Cursor {
    return this.#position.cursor;
  }

  /** Goes on from the cursor, to the log's present end or with `follow` until the container ends. */
  async read(pass: CopyPass): Promise<void> {
    const { pod, container, follow } = pass;
    const isClosed = pod.progress.logs?.get(container) === "closed";
    const wasDrained = this.#isDrained;
    const startedUs = nowUs();
    const before = this.cursor;
    this.#isDrained = false;
    try {
      // A stream that ended while its container runs on was cut.
      const readFiles = (): Promise<void> => this.#readFiles(pass, wasDrained && isClosed);
      await readFiles().catch(async (error: unknown) => {
        if (!isClosed || pod.isTerminating || !isGone(error)) throw error;
        await sleep(systemClock, PUT_BACK_MS, pass.signal);
        return readFiles();
      });
      this.#isDrained = follow;
      this.#emptyAtUs = follow ? nowUs() : startedUs;
      // Muster's own pods never restart their main container, and others' may.
      const isFinal = pod.progress.isFinished || (pod.origin.type === "task" && container === pod.containers[0]);
      if (isClosed) this.#position.cursor = { ...this.cursor, isSpent: true, isFinal };
    } catch (error) {
      this.#isDrained = wasDrained && (isClosed || isGone(error));
      throw error;
    } finally {
      this.writer.close();
      if (this.cursor !== before) this.#save();
    }
  }

  /**
   * Called when no more can be read. The copy is whole all the same if it kept up with the log until the container
   * ended.
   */
  giveUp(): void {
    if (!this.#isDrained || this.#position.isLate || this.cursor.isFinal) return;
    this.#position.cursor = { ...this.cursor, isSpent: true, isFinal: true };
    this.#save();
  }

  /** Reads the latest file, and then each that the kubelet begins before the copy has caught up. */
  async #readFiles(pass: CopyPass, wasDrained: boolean): Promise<void> {
    const { pod, container, follow, onOpen } = pass;
    const over = new AbortController();
    const signal = AbortSignal.any([pass.signal, over.signal]);
    const options = {
      container,
      follow,
      signal,
      onOpen,
      timeoutMs: SILENCE_MS,
      idleMs: follow ? undefined : SILENCE_MS,
    };
    const open = (sinceTime?: string): OpenStream => new OpenStream(this.client, pod, { ...options, sinceTime });
    const openAtCursor = (): OpenStream =>
      open(this.cursor.atUs > 0 ? new Date((this.cursor.atUs - ROTATION_US) / 1000).toISOString() : undefined);
    const later = follow
      ? new LaterFiles({ open, sample: (bytes) => this.#sample(pass, bytes) }, this.#position)
      : undefined;
    const openedUs = nowUs();
    try {
      let file: LaterFile | undefined;
      for (let isDrained = wasDrained, isNext = false; ; isDrained = true) {
        const firstUs = file?.firstLine && file.firstUs;
        const splice = new Splice(this.writer, this.#position, { isDrained, isNext, openedUs, firstUs, later });
        const isLeft = await this.#readStream(pass, file?.stream ?? openAtCursor(), splice);
        if (!later) return;
        if (later.hasNext && nowUs() - later.lookedUs < ROTATION_US) this.#position.isLate = false;
        if (!isLeft && later.waiting.length === 0) return;
        if (!isLeft && !(await pass.hasEnded())) throw cut(pass);
        isNext = later.hasNext && later.waiting.length > 0;
        file = later.take();
      }
    } finally {
      over.abort();
      later?.close();
    }
  }

  /**
   * Copies one stream. Returns true if the stream was abandoned, since it had come to the end of a file that has been
   * rotated.
   */
  async #readStream(pass: CopyPass, stream: OpenStream, splice: Splice): Promise<boolean> {
    const openedUs = nowUs();
    const over = new AbortController();
    let isStranded = false;
    let hasEnded = false;
    const leaveIfStranded = async (): Promise<void> => {
      isStranded = await watchForRotation(splice, this.#position, { signal: over.signal, onGrowth: pass.onGrowth });
      if (isStranded) stream.close();
    };
    try {
      for await (const pieces of stream.batches()) {
        if (this.size === 0 && this.cursor.atUs === 0) {
          const sample = (bytes: number): Promise<Sample> => this.#sample(pass, bytes);
          const contact = { ...pass, client: this.client, emptyUntilUs: this.#emptyAtUs, openedUs, sample };
          if (await mayLackStart(contact, pieces)) splice.end.markGap();
        }
        if ((await splice.take(pieces)) === "jumped") return true;
        if (splice.batches === 1) void leaveIfStranded();
        if (Date.now() - this.#savedAtMs >= SAVE_CURSOR_EVERY_MS) this.#save();
        pass.onGrowth();
      }
      if (!isStranded) {
        over.abort();
        // A kubelet that stops ends its streams as if their logs had ended.
        const answer = this.size >= SMALLEST_ROTATED_BYTES && (await splice.crossings?.later.look());
        if (answer === "failed") throw cut(pass);
        splice.finish();
        hasEnded = true;
      }
    } catch (error) {
      if (!isStranded) throw error;
    } finally {
      over.abort();
      stream.close();
      splice.close({ isAtEnd: hasEnded || isStranded });
      pass.onGrowth();
    }
    return isStranded;
  }

  #sample({ pod, container, signal }: CopyPass, limitBytes: number): Promise<Sample> {
    return sampleLog(this.client, pod, { container, limitBytes, signal, timeoutMs: SILENCE_MS, idleMs: SILENCE_MS });
  }

  #save(): void {
    this.#savedAtMs = Date.now();
    saveCursor(this.cursorPath, this.cursor);
  }
}

function cut({ pod }: CopyPass): Error {
  return new Error(`the stream from node ${pod.node} was cut`);
}
