import type { TaskRef } from "../../contract.ts";
import type { Launch } from "../protocol.ts";
import type { Journal } from "./journal.ts";

/**
 * Standbys go to the disk this many to a sync, whenever fewer than this are there. After a power cut nobody can tell
 * which of those started, so the number is no larger than it takes to hide the sync.
 */
const RECORDED_TOGETHER = 16;

interface Standby {
  readonly launch: Launch;
  readonly inherited: Launch["env"];
}

interface Line {
  /** By id, in the order in which they are to start. */
  readonly standbys: Map<string, Standby>;
  /** The ids of those whose record is on the disk. */
  readonly synced: Set<string>;
  isSyncing: boolean;
  isHalted: boolean;
}

/** For each array, the tasks that stand by to start as its others end. The first few of each line are in the journal. */
export class Lines {
  readonly #lines = new Map<string, Line>();

  constructor(
    private readonly journal: Journal,
    private readonly boot: string,
  ) {}

  add(launches: readonly Launch[], inherited: Launch["env"]): void {
    const jobId = launches[0]?.jobId;
    if (jobId === undefined) return;
    const line = this.#lines.get(jobId) ?? {
      standbys: new Map(),
      synced: new Set(),
      isSyncing: false,
      isHalted: false,
    };
    this.#lines.set(jobId, line);
    for (const launch of launches) line.standbys.set(launch.id, { launch, inherited });
    void this.#record(line);
  }

  /** Takes the first of the job's line, if it may start now. Its record stays in the journal. */
  takeNext(jobId: string): Launch | undefined {
    const line = this.#lines.get(jobId);
    const [next] = line?.standbys.values() ?? [];
    if (!line || !next || line.isHalted || !line.synced.has(next.launch.id)) return undefined;
    const { launch, inherited } = next;
    this.#leave(line, launch);
    return Object.assign(launch, { env: Object.assign({}, inherited, launch.env) });
  }

  /** Starts no more from the job's line, since the server may want to act on how a task has ended. */
  halt(jobId: string): void {
    const line = this.#lines.get(jobId);
    if (line) line.isHalted = true;
  }

  /** If the task stands by, this leaves no trace of it. */
  remove(task: TaskRef): void {
    const line = this.#lines.get(task.jobId);
    if (!line?.standbys.has(task.id)) return;
    this.journal.remove(task.id);
    this.#leave(line, task);
  }

  recall(jobId: string): void {
    const { standbys } = this.#lines.get(jobId) ?? {};
    this.#lines.delete(jobId);
    for (const id of standbys?.keys() ?? []) this.journal.remove(id);
    standbys?.clear();
  }

  recallAll(): void {
    for (const jobId of this.#lines.keys()) this.recall(jobId);
  }

  #leave(line: Line, { id, jobId }: TaskRef): void {
    line.standbys.delete(id);
    line.synced.delete(id);
    if (line.standbys.size === 0) this.#lines.delete(jobId);
    else if (line.synced.size < RECORDED_TOGETHER) void this.#record(line);
  }

  async #record(line: Line): Promise<void> {
    if (line.isSyncing) return;
    line.isSyncing = true;
    try {
      for (let next = unsynced(line); next.length > 0; next = unsynced(line)) {
        await this.journal.add(...next.map(({ id, jobId }) => ({ id, jobId, standbyIn: this.boot })));
        for (const { id } of next) if (line.standbys.has(id)) line.synced.add(id);
      }
    } catch {
      // The server then starts these tasks as it does any other, and hears of the fault that way.
    }
    line.isSyncing = false;
  }
}

/** The standbys that are to go to the disk now. */
function unsynced({ standbys, synced }: Line): Launch[] {
  const next: Launch[] = [];
  if (synced.size >= RECORDED_TOGETHER) return next;
  for (const [id, { launch }] of standbys) if (!synced.has(id) && next.push(launch) === RECORDED_TOGETHER) break;
  return next;
}
