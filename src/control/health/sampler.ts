import { messageOf } from "../../model/errors.ts";
import { type Cancel, sleep } from "../../runtime/clock.ts";
import type { Clusters, Connection } from "../clusters/index.ts";
import { type Jobs, refOf } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { IdleGpus } from "./idle-gpus.ts";

const PERIOD_MS = 10_000;
/** For someone who is watching, a cluster is measured again if its readings are older than this. */
const FRESH_MS = 2000;
/** A task's usage is stored once in so many rounds, which is all that a crash can lose of what was measured. */
const ROUNDS_TO_A_SAVE = 30;

interface Round {
  readonly startedAtMs: number;
  /** Absent once the executor has answered. */
  pending?: Promise<void>;
}

/** Measures the tasks that run, every few seconds. A cluster that is slow to answer delays no other. */
export class Sampler {
  readonly idleGpus: IdleGpus;
  readonly #rounds = new WeakMap<Connection, Round>();
  #ticks = 0;
  #cancel: Cancel | undefined;

  constructor(
    private readonly deps: Pick<Kernel, "clock" | "committer" | "log" | "scheduler"> & {
      readonly jobs: Jobs;
      readonly clusters: Clusters;
    },
  ) {
    this.idleGpus = new IdleGpus(deps);
  }

  start(): void {
    this.#cancel ??= this.deps.clock.after(PERIOD_MS, () => this.#tick());
  }

  /** Resolves once the readings are fresh, or once a person would rather see older ones than wait. */
  async refresh(): Promise<void> {
    const done = new AbortController();
    await Promise.race([this.#measureAll(), sleep(this.deps.clock, FRESH_MS, done.signal)]);
    done.abort();
  }

  /** Stops, and has what was measured stored. */
  close(): void {
    this.#cancel?.();
    this.#save(() => true);
  }

  #tick(): void {
    this.#cancel = undefined;
    this.start();
    // This comes first, so that a cluster which never answers has its tasks' idleness forgotten all the same.
    this.idleGpus.review();
    this.#saveSome();
    void this.#measureAll();
  }

  /** The tasks take turns, so that no commit has all of them. */
  #saveSome(): void {
    const { committer } = this.deps;
    const turn = this.#ticks++ % ROUNDS_TO_A_SAVE;
    this.#save((arrival) => turnOf(arrival) === turn);
    if (!committer.changes.isEmpty) committer.wake();
  }

  #save(isDue: (arrival: number) => boolean): void {
    const { tasks, recorder } = this.deps.jobs;
    for (const task of tasks.values()) if (isDue(task.record.arrival)) task.saveUsage();
    recorder.save(isDue);
  }

  async #measureAll(): Promise<void> {
    const connections = this.deps.clusters.all().flatMap(({ connection }) => connection ?? []);
    await Promise.all(connections.map((connection) => this.#roundOn(connection).pending));
  }

  #roundOn(connection: Connection): Round {
    const startedAtMs = this.deps.clock.now();
    const last = this.#rounds.get(connection);
    if (last && (last.pending || startedAtMs - last.startedAtMs < FRESH_MS)) return last;
    const round: Round = { startedAtMs };
    round.pending = this.#measure(connection).finally(() => {
      round.pending = undefined;
    });
    this.#rounds.set(connection, round);
    return round;
  }

  async #measure({ cluster, executor }: Connection): Promise<void> {
    const { jobs, clock, log } = this.deps;
    if (!executor.measure) return;
    const tasks = [...jobs.tasks.values()].filter(
      ({ allocation, record }) => allocation?.cluster === cluster && record.startedAtMs !== undefined,
    );
    if (tasks.length === 0) return;
    try {
      const readings = await executor.measure(tasks.map(({ record }) => refOf(record)));
      for (const task of tasks) {
        const reading = readings.get(refOf(task.record).id);
        if (!reading || task.record.finishedAtMs !== undefined) continue;
        jobs.recorder.follow(task.job);
        task.measure(reading, clock.now());
      }
    } catch (error) {
      log.debug({ cluster, cause: messageOf(error) }, "tasks could not be measured");
    }
  }
}

/** The ids of events come in steps of any size, so they are scrambled first. */
function turnOf(arrival: number): number {
  return (Math.imul(arrival, 2_654_435_761) >>> 8) % ROUNDS_TO_A_SAVE;
}
