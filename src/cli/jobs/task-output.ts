import { type Gap, gapMark } from "../../model/log-gaps.ts";
import type { LogChunk } from "../../model/schemas/requests.ts";
import { type Colour, isTerminal, paint, printable, write } from "../output/terminal.ts";
import { parameterList } from "../views/cells.ts";
import type { LogSink } from "./read-logs.ts";

const NEWLINE = 0x0a;
const LONGEST_LINE_BYTES = 16 * 2 ** 20;
const COLOURS: readonly Colour[] = ["cyan", "green", "yellow", "magenta", "blue"];

type Writer = Pick<LogChunk, "task" | "parameters">;

interface Unfinished extends Writer {
  readonly attempt: number;
  readonly pieces: Uint8Array[];
  readonly bytes: number;
}

/** Writes tasks' output to one stream. One task's bytes pass as they are; several tasks take turns by whole lines. */
export class TaskOutput implements LogSink {
  readonly #unfinished = new Map<string, Unfinished>();
  readonly #hasPrefix: boolean;
  readonly #isRaw: boolean;
  #isMidLine = false;

  constructor(
    private readonly stream: NodeJS.WriteStream,
    { tasks, prefix }: { tasks: number; prefix: boolean | undefined },
  ) {
    this.#hasPrefix = prefix ?? (tasks > 1 && isTerminal(stream));
    this.#isRaw = tasks === 1 && !this.#hasPrefix;
  }

  async take(chunk: LogChunk): Promise<void> {
    const { task, attempt, parameters, data } = chunk;
    if (this.#isRaw) {
      this.#isMidLine = data.at(-1) !== NEWLINE;
      return write(this.stream, data);
    }
    if (this.#unfinished.get(task)?.attempt !== attempt) await this.#finish(task);
    const { pieces = [], bytes: before = 0 } = this.#unfinished.get(task) ?? {};
    const end = data.lastIndexOf(NEWLINE) + 1;
    if (end > 0) await this.#writeLines(chunk, Buffer.concat([...pieces.splice(0), data.subarray(0, end)]));
    if (end === data.length) return void this.#unfinished.delete(task);
    pieces.push(data.subarray(end));
    const bytes = end > 0 ? data.length - end : before + data.length;
    this.#unfinished.set(task, { task, parameters, attempt, pieces, bytes });
    if (bytes >= LONGEST_LINE_BYTES) await this.#finish(task);
  }

  /** The mark is a line of its own, so what comes before and after a gap never reads as one line. */
  async mark(writer: Writer, gap: Gap): Promise<void> {
    await this.#finish(writer.task);
    const line = Buffer.from(`${this.#isMidLine ? "\n" : ""}${gapMark(gap)}\n`);
    this.#isMidLine = false;
    await this.#writeLines(writer, line);
  }

  /** Writes the last lines of tasks that did not end theirs. */
  async end(): Promise<void> {
    for (const task of this.#unfinished.keys()) await this.#finish(task);
  }

  async #finish(task: string): Promise<void> {
    const unfinished = this.#unfinished.get(task);
    this.#unfinished.delete(task);
    if (unfinished) await this.#writeLines(unfinished, Buffer.concat([...unfinished.pieces, Uint8Array.of(NEWLINE)]));
  }

  #writeLines({ task, parameters }: Writer, lines: Buffer): Promise<void> {
    if (!this.#hasPrefix) return write(this.stream, lines);
    const index = Number(task.slice(task.lastIndexOf("-") + 1));
    const title = parameters ? `${task} ${parameterList(parameters)}` : task;
    const prefix = Buffer.from(`${paint(`[${printable(title)}]`, COLOURS[index % COLOURS.length], this.stream)} `);
    const parts: Uint8Array[] = [];
    for (let start = 0; start < lines.length; ) {
      const end = lines.indexOf(NEWLINE, start) + 1;
      parts.push(prefix, lines.subarray(start, end));
      start = end;
    }
    return write(this.stream, Buffer.concat(parts));
  }
}
