import { revealed } from "../../model/hidden-characters.ts";
import { EXIT } from "../exit.ts";

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 } as const;
export type Colour = keyof typeof COLOURS;

const SHORT_ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Puts untrusted text on one line, and escapes all that a terminal would obey or a reader could not see. */
export function printable(text: string): string {
  return revealed(text.replace(/[\n\r\t]/g, (character) => SHORT_ESCAPES[character] ?? character));
}

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

export function paint(text: string, colour: Colour | undefined, stream: NodeJS.WriteStream = process.stdout): string {
  if (colour === undefined || text === "" || !isTerminal(stream) || process.env.NO_COLOR) return text;
  return `\x1b[${COLOURS[colour]}m${text}\x1b[0m`;
}

const BAR_WIDTH = 20;

export function progressBar(done: number, total: number): string {
  return "█".repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, "░");
}

let statusText = "";
let isStatusShown = false;
let isMidLine = false;

/** Keeps one line below everything else on a terminal, until it is replaced. An empty one removes it. */
export function showStatus(text: string): void {
  statusText = text;
  eraseStatus();
  drawStatus();
}

function eraseStatus(): void {
  if (isStatusShown) process.stderr.write("\r\x1b[K");
  isStatusShown = false;
}

function drawStatus(): void {
  // No status is drawn in the middle of a line, since erasing it would erase a task's unfinished output too.
  if (statusText === "" || isMidLine) return;
  process.stderr.write(printable(statusText).slice(0, (process.stderr.columns || 80) - 1));
  isStatusShown = true;
}

/** Resolves once the stream has taken the data, so that a slow reader slows the source. */
export function write(stream: NodeJS.WriteStream, data: string | Uint8Array): Promise<void> {
  return new Promise((resolve) => {
    eraseStatus();
    stream.write(data, () => resolve());
    if (stream.isTTY && data.length > 0) isMidLine = data.at(-1) !== (typeof data === "string" ? "\n" : 0x0a);
    drawStatus();
  });
}

/** Prints results to standard output. The caller has made them printable. */
export function print(lines: readonly string[]): void {
  void write(process.stdout, lines.map((line) => `${line}\n`).join(""));
}

/** Prints progress or advice to standard error. */
export function note(message: string, colour?: Colour): void {
  const lines = message.split("\n").map((line) => `${paint(printable(line), colour, process.stderr)}\n`);
  void write(process.stderr, `${isMidLine && process.stderr.isTTY ? "\n" : ""}${lines.join("")}`);
}

export function complain(message: string): void {
  note(message, "red");
}

export async function flush(): Promise<void> {
  showStatus("");
  await Promise.all([write(process.stdout, ""), write(process.stderr, "")]);
}

let onClosedOutput = (): void => process.exit();

/** A reader that has seen enough, such as `head`, is not an error. */
export function quitOnClosedOutput(): void {
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE") return onClosedOutput();
    complain(`cannot write the output: ${error.message}`);
    process.exit(EXIT.failed);
  });
  // A failure of standard error cannot be reported anywhere, and the results may still have a reader.
  process.stderr.on("error", () => {});
}

/** Replaces the exit on closed output with a handler, for a command that must clean up first. */
export function whenOutputCloses(handle: () => void): void {
  onClosedOutput = handle;
}
