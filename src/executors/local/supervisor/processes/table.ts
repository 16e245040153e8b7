export interface Process {
  readonly pid: number;
  readonly parent: number;
  /** Its session, or its process group where the system does not tell sessions. */
  readonly session: number;
  /** When it started, in the table's own unit. With the pid it names one process for as long as the system is up. */
  readonly birth: number;
}

/** What decides how a process is asked to end. */
export interface Profile {
  readonly argv: readonly string[];
  readonly onTerm: "dies" | "handles" | "ignores";
  /** A script started it with `&`, which makes it ignore SIGQUIT. */
  readonly isBackground: boolean;
  /** Its standard input, if that is a pipe. */
  readonly input?: string;
  /** Those of its standard output and error that are pipes. */
  readonly outputs: readonly string[];
}

/** What the system tells about its processes. */
export interface ProcessTable {
  /** Pids and births from one boot mean nothing in another. */
  readonly boot: string;
  /** The live processes. Given tasks' leaders that started a moment ago, it may leave out what cannot be theirs. */
  list(youngLeaders?: readonly number[]): Process[];
  /** For a child that was started in this tick. */
  birthOf(pid: number): number;
  isAlive(pid: number, birth: number): boolean;
  /** For a process that was listed. It may have ended and not been reaped. */
  stateOf(listed: Process): "running" | "paused" | "ended";
  profileOf(pid: number): Profile;
  /** The marks in its environment and limits, and the names of its output pipes; undefined if it is in the midst of a change. */
  cluesOf(pid: number): string[] | undefined;
  /** Quick, and counts a page in full for each process that shares it. */
  residentBytes(pid: number): number;
  /** Slow, and divides a shared page among its users. */
  proportionalBytes(pid: number): number;
}
