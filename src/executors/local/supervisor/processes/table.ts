export interface Process {
  readonly pid: number;
  readonly parent: number;
  /** The process's session, or its process group where the system does not tell sessions. */
  readonly session: number;
  /**
   * When the process started, in the table's own unit. With the pid it names one process for as long as the system is
   * up.
   */
  readonly birth: number;
}

/** What decides how a process is asked to end. */
export interface Profile {
  readonly argv: readonly string[];
  readonly onTerm: "dies" | "handles" | "ignores";
  /** True if a script started the process with `&`, which makes it ignore SIGQUIT. */
  readonly isBackground: boolean;
  /** The process's standard input, if that is a pipe. */
  readonly input?: string;
  /** The process's standard output and error, where they are pipes. */
  readonly outputs: readonly string[];
}

/** What the system tells about its processes. */
export interface ProcessTable {
  /** Identifies the current boot, since pids and start times from one boot mean nothing in another. */
  readonly boot: string;
  /** The live processes. Given tasks' leaders that started a moment ago, it may leave out what cannot be theirs. */
  list(youngLeaders?: readonly number[]): Process[];
  /** Returns the start time of a child that was started in this tick. */
  birthOf(pid: number): number;
  isAlive(pid: number, birth: number): boolean;
  /** Returns the state of a process that was listed. It may have ended and not been reaped. */
  stateOf(listed: Process): "running" | "paused" | "ended";
  profileOf(pid: number): Profile;
  /** Returns a variable that the process started with, where the system tells. */
  variableOf(pid: number, name: string): string | undefined;
  /**
   * Returns the marks in a process's environment and limits, and the names of its output pipes. It returns undefined
   * while the process is in the midst of an exec or an exit.
   */
  cluesOf(pid: number): string[] | undefined;
  /** Measures memory quickly, and counts a page in full for each process that shares it. */
  residentBytes(pid: number): number;
  /** Measures memory slowly, and divides a shared page among its users. */
  proportionalBytes(pid: number): number;
}
