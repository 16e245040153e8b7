// A container's log as containerd writes it and a kubelet serves it, by the rules that rotation.ts lists.
// It runs on the test's fake timers. test/kubernetes/logs.test.ts has the real kubelet.
import { sleep, systemClock } from "../../../src/runtime/clock.ts";

/** containerd splits longer lines. */
const ENTRY_BYTES = 16 * 1024;
const CHUNK_MS = 200;

interface Entry {
  atUs: number;
  text: string;
}

/** What lies between the kubelet and the server. */
export interface Network {
  latencyMs: number;
  bytesPerMs: number;
  /** How far the kubelet can get ahead of a stream's reader. */
  bufferBytes: number;
  /** For how long the next chunk of a stream is held up, while other requests get through. */
  hiccupMs(): number;
}

export class SimulatedLog {
  /** All that the container has printed. */
  printed = "";
  readonly #files: Entry[][] = [[]];
  #unfinished = "";
  #lastUs = 0;
  #isRunning = true;
  #stalledUntilMs = 0;
  #downUntilMs = 0;
  #cut = new AbortController();
  readonly #changes = new Changes();

  constructor(private readonly network: Network) {}

  print(text: string) {
    this.printed += text;
    const lines = (this.#unfinished + text).split(/(?<=\n)/);
    this.#unfinished = "";
    for (let line of lines) {
      for (; line.length > ENTRY_BYTES; line = line.slice(ENTRY_BYTES)) this.#append(line.slice(0, ENTRY_BYTES));
      if (line.endsWith("\n")) this.#append(line);
      else this.#unfinished = line;
    }
  }

  rotateAbove(bytes: number) {
    if (!this.#isRunning || this.#latest.reduce((sum, { text }) => sum + text.length, 0) < bytes) return;
    this.#flush();
    this.#files.push([]);
    this.#changes.announce();
  }

  exit() {
    this.#flush();
    this.#isRunning = false;
    this.#changes.announce();
  }

  /** Nothing reaches the server for that long. */
  stall(ms: number) {
    this.#stalledUntilMs = Math.max(Date.now() + ms, this.#stalledUntilMs);
  }

  /** Breaks every open stream. */
  cut(reason?: string) {
    this.#cut.abort(reason);
    this.#cut = new AbortController();
  }

  /** The API server then ends each stream that follows as if its log had ended. */
  restartKubelet() {
    this.#downUntilMs = Date.now() + 3000;
    this.cut("restart");
  }

  /** As KubeClient's. */
  async *logs(_: unknown, { follow, sinceTime, limitBytes = Infinity, signal: caller, onOpen }) {
    const { latencyMs, bytesPerMs, bufferBytes, hiccupMs } = this.network;
    const over = new AbortController();
    const signal = AbortSignal.any([caller, this.#cut.signal, over.signal]);
    const travel = async (ms: number) => {
      await sleep(systemClock, Math.max(this.#stalledUntilMs - Date.now(), 0) + Math.ceil(ms), signal);
      if (signal.aborted) throw new Error("the stream was broken");
    };
    let buffered = "";
    let [isOpen, isServed] = [false, false];
    const moves = new Changes();
    const serve = async () => {
      for await (const text of this.#read(follow, sinceTime ? Date.parse(sinceTime) * 1000 : 0, signal)) {
        buffered += text.slice(0, limitBytes);
        limitBytes -= text.length;
        moves.announce();
        if (limitBytes <= 0) break;
        while (buffered.length >= bufferBytes && !signal.aborted) await moves.next(signal);
      }
      isServed = true;
      moves.announce();
    };
    try {
      const isDown = Date.now() < this.#downUntilMs;
      await travel(latencyMs);
      if (isDown) throw new Error("the kubelet refused the connection");
      isOpen = true;
      void serve();
      onOpen?.();
      while (!isServed || buffered) {
        if (!buffered) await moves.next(signal);
        const chunk = Buffer.from(buffered.slice(0, limitBytes === Infinity ? bytesPerMs * CHUNK_MS : Infinity));
        await travel(limitBytes === Infinity ? hiccupMs() + chunk.length / bytesPerMs : 0);
        buffered = buffered.slice(chunk.length);
        moves.announce();
        if (chunk.length > 0) yield chunk;
      }
    } catch (error) {
      if (!follow || signal.reason !== "restart" || !isOpen) throw error;
    } finally {
      over.abort();
    }
  }

  async *#read(follows: boolean, sinceUs: number, signal: AbortSignal) {
    let [file, at, isNewLine] = [this.#latest, 0, true];
    /** How many files there were when it last heard of a rotation. */
    let heard: number | undefined;
    while (!signal.aborted) {
      const entry = file[at];
      if (entry) {
        if (entry.atUs >= sinceUs) yield `${isNewLine ? stamp(entry.atUs) : ""}${entry.text}`;
        isNewLine = entry.text.endsWith("\n");
        at++;
      } else if (!follows || !this.#isRunning) {
        return;
      } else if (heard !== undefined && heard < this.#files.length) {
        [file, at] = [this.#latest, 0];
        heard++;
      } else {
        heard ??= this.#files.length;
        await this.#changes.next(signal);
      }
    }
  }

  get #latest() {
    return this.#files.at(-1);
  }

  #flush() {
    if (this.#unfinished) this.#append(this.#unfinished);
    this.#unfinished = "";
  }

  #append(text: string) {
    this.#lastUs = Math.max(this.#lastUs + 1, Date.now() * 1000);
    this.#latest.push({ atUs: this.#lastUs, text });
    this.#changes.announce();
  }
}

function stamp(atUs: number) {
  return new Date(atUs / 1000).toISOString().replace("Z", `${`${atUs % 1000}`.padStart(3, "0")}000Z `);
}

class Changes {
  readonly #waiting = new Set<() => void>();

  next(signal: AbortSignal) {
    return new Promise<void>((resolve) => {
      const wake = () => {
        this.#waiting.delete(wake);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      this.#waiting.add(wake);
      signal.addEventListener("abort", wake);
      if (signal.aborted) wake();
    });
  }

  announce() {
    for (const wake of [...this.#waiting]) wake();
  }
}
