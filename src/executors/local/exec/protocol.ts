import type { Terminal, TerminalSize } from "../../../model/exec.ts";

/** The exec shim's channel to the server, which carries lines of JSON. Closing it ends the command. */
export const CONTROL_FD = 3;

/** The directory and the variables that a task runs with. */
export interface TaskEnvironment {
  readonly workingDir: string;
  /**
   * The variables include the task's mark, so a process that has them counts towards the task's memory limit, and is
   * killed with the task.
   */
  readonly env: Readonly<Record<string, string>>;
}

export interface ExecCommand extends TaskEnvironment {
  readonly command: readonly string[];
  readonly terminal?: Terminal;
}

/**
 * The server sends a command, and then any number of terminal sizes. `stop` ends the command, and keeps its last
 * output.
 */
export type ShimInstruction = ExecCommand | TerminalSize | { readonly stop: true };

/** The shim's only line, sent when nothing is left of the command. */
export type ShimResult = { readonly exitCode: number } | { readonly error: string };

export interface StartedCommand {
  readonly pid: number;
  readonly exitCode: Promise<number>;
  resize?(size: TerminalSize): void;
}
