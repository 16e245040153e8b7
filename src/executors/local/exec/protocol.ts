import type { Terminal, TerminalSize } from "../../../model/exec.ts";

/** The attendant's channel to the server, which carries lines of JSON. Its closing ends the command. */
export const CONTROL_FD = 3;

/** Where a task runs. */
export interface TaskEnvironment {
  readonly workingDir: string;
  /** With the task's mark, so that what has them counts towards its memory limit, and is swept away with it. */
  readonly env: Readonly<Record<string, string>>;
}

export interface ExecCommand extends TaskEnvironment {
  readonly command: readonly string[];
  readonly terminal?: Terminal;
}

/** The server sends an order, and then any number of sizes. `stop` ends the command, and keeps its last output. */
export type ShimInstruction = ExecCommand | TerminalSize | { readonly stop: true };

/** The attendant's only line, sent when nothing is left of the command. */
export type ShimResult = { readonly exitCode: number } | { readonly error: string };

/** A command that has started. */
export interface StartedCommand {
  readonly pid: number;
  readonly exitCode: Promise<number>;
  resize?(size: TerminalSize): void;
}
