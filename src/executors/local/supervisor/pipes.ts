import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants, mkdirSync, openSync, readSync, rmSync } from "node:fs";
import { type ConnectOpts, Socket, type SocketConstructorOpts } from "node:net";
import { messageOf } from "../../../model/errors.ts";
import { ignoreMissing } from "../../../runtime/system-error.ts";

const FOLDER = "pipes";
const BATCH = 16;
/** This many reads empty the largest pipe. The bound keeps a writer that escaped from blocking the supervisor. */
const MOST_DRAINING_READS = 32;
const scratch = Buffer.allocUnsafe(64 * 1024);

interface FreePipe {
  readonly name: string;
  /** Our end, if the last task left it open for the next. */
  readonly output?: number;
}

export interface PipeSink {
  /** The bytes are valid only during the call. */
  write(data: Uint8Array): void;
  /** Whether to leave further output in the pipe, which blocks the task once it is full, until `resume` is called. */
  holdsBack(resume: () => void): boolean;
}

/**
 * Provides real pipes for tasks' output. Node's own are sockets, on which opening /dev/stderr fails; a plain file would
 * be truncated by that, and could not be capped. Only a program can make a named pipe, so they are made in batches and
 * used again.
 */
export class Pipes {
  readonly #free: FreePipe[] = [];

  constructor() {
    rmSync(FOLDER, { recursive: true, force: true });
  }

  open(sink: PipeSink): Pipe {
    for (let free = this.#free.pop(); free; free = this.#free.pop()) {
      try {
        return new Pipe(free, sink, this.#free);
      } catch (error) {
        // A cleaner of old files may have removed the pipe.
        ignoreMissing(error);
      }
    }
    return new Pipe({ name: this.#makeBatch() }, sink, this.#free);
  }

  #makeBatch(): string {
    const first = randomUUID();
    const others = Array.from({ length: BATCH - 1 }, () => randomUUID());
    try {
      mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
      execFileSync("mkfifo", ["-m", "600", first, ...others], {
        cwd: FOLDER,
        env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
      });
    } catch (error) {
      throw new Error(`the supervisor cannot make a pipe with mkfifo: ${messageOf(error)}`);
    }
    this.#free.push(...others.map((name) => ({ name })));
    return first;
  }
}

/** One task's use of a pipe. */
export class Pipe {
  readonly name: string;
  /** The task's end of the pipe. The caller closes it once the task has it. */
  readonly input: number;
  readonly #path: string;
  readonly #output: number;
  #reader: Socket | undefined;
  #isHurried = false;
  #isHeld = false;
  #isFinished = false;
  #heardAtMs = performance.now();

  constructor(
    { name, output }: FreePipe,
    private readonly sink: PipeSink,
    private readonly free: FreePipe[],
  ) {
    this.name = name;
    this.#path = `${FOLDER}/${name}`;
    this.#output = output ?? openSync(this.#path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      this.input = openSync(this.#path, constants.O_WRONLY);
    } catch (error) {
      closeSync(this.#output);
      throw error;
    }
  }

  /** The time since the task last wrote, or started, or was last made to wait. */
  get silenceMs(): number {
    return this.#isHeld ? 0 : Math.floor(performance.now() - this.#heardAtMs);
  }

  /** Passes output on as it comes. A stream is costly to set up, and until this is called output waits in the pipe. */
  listen(): void {
    if (this.#isFinished) return;
    const resume = (): void => this.#resume();
    const callback = (length: number): boolean => {
      this.sink.write(scratch.subarray(0, length));
      this.#heardAtMs = performance.now();
      this.#isHeld = !this.#isHurried && this.sink.holdsBack(resume);
      return !this.#isHeld;
    };
    // With `onread` the socket has no buffer of its own, so all that has not been passed on is still in the pipe.
    const onread = { buffer: scratch, callback };
    const options: SocketConstructorOpts & ConnectOpts = { fd: this.#output, readable: true, writable: false, onread };
    this.#reader = new Socket(options);
    this.#reader.resume().on("error", (error) => console.error(`cannot read a task's output: ${error.message}`));
  }

  /** Stops making the task wait, since it is ending: it may have last output to write, and little time. */
  hurry(): void {
    this.#isHurried = true;
    this.#resume();
  }

  /** Passes on all that is still in the pipe, and closes it. */
  finish(): void {
    const reader = this.#reader;
    this.#isFinished = true;
    const unused = reader?.destroyed ? reader.readableEnded : drain(this.#output, this.sink);
    const staysOpen = unused && !reader && this.free.length < 2 * BATCH;
    if (reader) reader.destroy();
    else if (!staysOpen) closeSync(this.#output);
    if (unused) this.free.push({ name: this.name, output: staysOpen ? this.#output : undefined });
    else rmSync(this.#path, { force: true });
  }

  #resume(): void {
    if (this.#isHeld) this.#heardAtMs = performance.now();
    this.#isHeld = false;
    if (!this.#reader?.destroyed) this.#reader?.resume();
  }
}

/**
 * Empties the pipe, and returns true if every writer has gone. Otherwise the pipe must never carry another task's
 * output.
 */
function drain(output: number, sink: PipeSink): boolean {
  try {
    for (let reads = 0; reads < MOST_DRAINING_READS; reads++) {
      const length = readSync(output, scratch);
      if (length === 0) return true;
      sink.write(scratch.subarray(0, length));
    }
    return false;
  } catch {
    return false;
  }
}
