import type { Process, ProcessTable } from "./table.ts";

/**
 * Children inherit this variable, so it identifies their task after they have left the session and lost their parent.
 */
export const MARK_VARIABLE = "MUSTER_TASK_MARK";
/** This variable marks the processes that an exec starts, which have their task's mark too. */
export const EXEC_MARK_VARIABLE = "MUSTER_EXEC_MARK";

/** A mark as a resource limit: the last 48 random bits of its UUID, with a high bit so that it is never a low limit. */
export function limitFor(mark: string): number {
  return 2 ** 48 + Number.parseInt(mark.slice(-12), 16);
}

/** No system goes through all its pids in this time. */
const YOUNG_MS = 1_000;

interface Leader {
  readonly pid: number;
  readonly birth: number;
  readonly boot: string;
}

/** What tells a task's processes from all others. */
export interface FamilyMarkers {
  readonly mark: string;
  /** The name of the task's output pipe. */
  readonly pipe?: string;
  readonly leader?: Leader;
}

/** The processes of one task. */
export class ProcessFamily {
  readonly mark: string;
  readonly #pipe: string | undefined;
  /**
   * The pid of the main process, which numbers the session and the group. It is absent if an unrelated process may have
   * that pid by now.
   */
  readonly session: number | undefined;
  /** No member started before this time. */
  readonly birth: number;
  readonly #youngUntilMs: number;
  /** The family's processes, as of the last scan. */
  members: readonly Process[] = [];
  /** When the members are to be ended by force, on the clock of `performance.now`. */
  killAtMs = Infinity;

  static ofChild(traits: FamilyMarkers): ProcessFamily {
    return new ProcessFamily(traits, traits.leader, performance.now() + YOUNG_MS);
  }

  /** Makes the family of an earlier supervisor's task, which is to be ended at once. */
  static ofOrphan(traits: FamilyMarkers, table: ProcessTable): ProcessFamily {
    const { leader } = traits;
    const isSame = leader?.boot === table.boot && table.isAlive(leader.pid, leader.birth);
    const family = new ProcessFamily(traits, isSame ? leader : undefined, 0);
    family.killAtMs = 0;
    return family;
  }

  private constructor({ mark, pipe }: FamilyMarkers, leader: Leader | undefined, youngUntilMs: number) {
    this.mark = mark;
    this.#pipe = pipe;
    this.session = leader?.pid;
    this.birth = leader?.birth ?? 0;
    this.#youngUntilMs = youngUntilMs;
  }

  get clues(): readonly string[] {
    return [this.mark, `${limitFor(this.mark)}`, ...(this.#pipe ? [this.#pipe] : [])];
  }

  get isYoung(): boolean {
    return performance.now() < this.#youngUntilMs;
  }

  /** True if some member was still in the task's session at the last scan. */
  get hasSession(): boolean {
    return this.members.some(({ session }) => session === this.session);
  }

  /**
   * Kills the process group. That is safe only while the session has a member, which keeps its number from being used
   * again.
   */
  killGroup(): void {
    if (this.session) signal(-this.session, "SIGKILL");
  }
}

/** Sends a signal. Returns false if there is no such process, or it is another user's. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
