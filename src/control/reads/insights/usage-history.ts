import { toNumber } from "../../../model/quantity.ts";
import { type Amounts, NOTHING } from "../../../model/resources.ts";
import type { Levels, UsageHistory, UsageSample } from "../../../model/schemas/insights.ts";
import { toTime } from "../../../model/time.ts";
import { Alarms } from "../../../runtime/alarms.ts";
import { USAGE_SAMPLES, type UsageSampleRecord } from "../../../store/usage-sample-record.ts";
import type { ReadingDeps } from "../readings.ts";
import { countJobs } from "./summary.ts";

const MINUTE_MS = 60_000;
const READ_EVERY_MS = 15_000;
const SAVE_EVERY_MS = 5 * MINUTE_MS;
/** More queues are kept than are shown, so that one which is busy over a period is not missing from its quiet steps. */
const MOST_QUEUES = { kept: 48, shown: 12 };
const RESOURCES = ["gpu", "cpu", "memory"] as const;

/** Samples are kept in three rings, so they never grow: for six hours, two days and a month. */
const COARSEST = { stepMs: 120 * MINUTE_MS, steps: 372 };
const RINGS = [{ stepMs: MINUTE_MS, steps: 361 }, { stepMs: 10 * MINUTE_MS, steps: 289 }, COARSEST];

/** Samples use and capacity over time, for charts. Samples are no basis for a bill. */
export class UsageSamples {
  readonly #samples = new Map<string, UsageSampleRecord>();
  readonly #unsaved = new Set<string>();
  readonly #alarm: Alarms<"read">;

  constructor(
    private readonly deps: ReadingDeps,
    stored: readonly UsageSampleRecord[],
  ) {
    this.#alarm = new Alarms(deps.clock, () => this.start());
    for (const sample of stored) {
      const ring = RINGS.find(({ stepMs }) => stepMs === sample.stepMs);
      if (ring) this.#samples.set(slotIn(ring, sample.atMs), sample);
    }
  }

  /** Takes a reading now, and goes on taking them until `stop`. */
  start(): void {
    const nowMs = this.deps.clock.now();
    const reading = read(this.deps);
    for (const ring of RINGS) {
      const [slot, atMs] = [slotIn(ring, nowMs), nowMs - (nowMs % ring.stepMs)];
      const old = this.#samples.get(slot);
      const sample = old?.atMs === atMs ? old : { ...ring, atMs, readings: 0, means: {} };
      this.#samples.set(slot, including(sample, reading));
      this.#unsaved.add(slot);
    }
    const nextMs = nowMs - (nowMs % READ_EVERY_MS) + READ_EVERY_MS;
    if (nextMs % SAVE_EVERY_MS === 0) this.#save();
    this.#alarm.set("read", nextMs);
  }

  stop(): void {
    this.#alarm.clear();
    this.#save();
  }

  /** Returns the samples of the finest ring that reaches back so far. */
  since(sinceMs: number): UsageHistory {
    const ageMs = this.deps.clock.now() - sinceMs;
    const { stepMs, steps } = RINGS.find((ring) => ageMs < ring.stepMs * ring.steps) ?? COARSEST;
    const fromMs = Math.max(sinceMs, this.deps.clock.now() - stepMs * (steps - 1)) - stepMs;
    const chosen = [...this.#samples.values()].filter((sample) => sample.stepMs === stepMs && sample.atMs > fromMs);
    const queues = busiestQueues(
      chosen.map(({ means }) => means),
      MOST_QUEUES.shown,
    );
    const items = chosen.sort((a, b) => a.atMs - b.atMs).map((sample) => view(sample, queues));
    return { stepSeconds: stepMs / 1000, items };
  }

  #save(): void {
    const { committer } = this.deps;
    for (const slot of this.#unsaved) committer.changes.collections.set(USAGE_SAMPLES, slot, this.#samples.get(slot));
    if (this.#unsaved.size > 0) committer.wake();
    this.#unsaved.clear();
  }
}

function slotIn({ stepMs, steps }: typeof COARSEST, atMs: number): string {
  return `${stepMs}/${Math.floor(atMs / stepMs) % steps}`;
}

function read(deps: ReadingDeps): Map<string, number> {
  const { clusters, scheduler } = deps;
  const reading = new Map(Object.entries(countJobs(deps.jobs.census.holdings())));
  const add = (what: string, amounts: Amounts = NOTHING): void => {
    for (const resource of RESOURCES) {
      const [key, amount] = [`${what}:${resource}`, amounts.get(resource)];
      if (amount) reading.set(key, (reading.get(key) ?? 0) + toNumber(amount));
    }
  };
  for (const { nodes } of clusters.all()) {
    const { capacity, used } = nodes.totals();
    add("capacity", capacity);
    add("used", used);
  }
  for (const name of clusters.catalog.queues.keys()) {
    if (name.includes(".")) continue;
    const { used, pending } = scheduler.queueUsage(name);
    add("pending", pending);
    add(`queue:${name}`, used);
  }
  return reading;
}

function including(
  { stepMs, atMs, readings, means }: UsageSampleRecord,
  reading: Map<string, number>,
): UsageSampleRecord {
  const all: Record<string, number> = {};
  for (const key of new Set([...Object.keys(means), ...reading.keys()])) {
    all[key] = Number((((means[key] ?? 0) * readings + (reading.get(key) ?? 0)) / (readings + 1)).toPrecision(6));
  }
  const kept = new Set(busiestQueues([all], MOST_QUEUES.kept));
  const entries = Object.entries(all).filter(([key]) => !key.startsWith("queue:") || kept.has(queueIn(key)));
  return { stepMs, atMs, readings: readings + 1, means: Object.fromEntries(entries) };
}

function queueIn(key: string): string {
  return key.split(":")[1] ?? "";
}

function levelsOf(means: UsageSampleRecord["means"], what: string): Levels {
  return { gpu: means[`${what}:gpu`] ?? 0, cpu: means[`${what}:cpu`] ?? 0, memory: means[`${what}:memory`] ?? 0 };
}

/** Ranks queues by their dominant share of what was used, so that the chart of each resource has its heavy users. */
function busiestQueues(samples: readonly UsageSampleRecord["means"][], most: number): string[] {
  const totals = new Map<string, number>();
  for (const means of samples) for (const key in means) totals.set(key, (totals.get(key) ?? 0) + (means[key] ?? 0));
  const shares = new Map<string, number>();
  for (const [key, total] of totals) {
    const [kind, name = "", resource] = key.split(":");
    if (kind !== "queue") continue;
    shares.set(name, Math.max(shares.get(name) ?? 0, total / (totals.get(`used:${resource}`) || total || 1)));
  }
  const ranked = [...shares].sort(([, a], [, b]) => b - a);
  return ranked.slice(0, most).map(([name]) => name);
}

function view({ atMs, means }: UsageSampleRecord, queues: readonly string[]): UsageSample {
  return {
    at: toTime(atMs),
    capacity: levelsOf(means, "capacity"),
    used: levelsOf(means, "used"),
    pending: levelsOf(means, "pending"),
    runningJobs: means.runningJobs ?? 0,
    waitingJobs: means.waitingJobs ?? 0,
    queues: queues
      .map((name) => ({ name, used: levelsOf(means, `queue:${name}`) }))
      .filter(({ used }) => RESOURCES.some((resource) => used[resource] > 0)),
  };
}
