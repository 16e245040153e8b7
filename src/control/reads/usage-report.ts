import { MusterError } from "../../model/errors.ts";
import { modelIn } from "../../model/gpus.ts";
import { lineage } from "../../model/queue-path.ts";
import type { Hours, UsageQuery, UsageReport } from "../../model/schemas/usage.ts";
import { parseSince, toTime } from "../../model/time.ts";
import type { Pace } from "../../store/pace.ts";
import type { Reading } from "../../store/readers.ts";
import type { AllocatedTime } from "../../store/task-usage.ts";
import { type Jobs, usageOf } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";
import { paced } from "./reading.ts";

const HOUR_MS = 3_600_000;
const GIB = 2 ** 30;

/** For each resource, its amount times the milliseconds that it was allocated for. */
type Sums = Map<string, number>;
/** Two further sums, whose names no resource can have. */
const [MEASURED, IDLE] = ["measured GPUs", "idle GPUs"];

interface Row {
  readonly queue?: string;
  readonly user?: string;
  readonly sums: Sums;
}

/** Each task counts once: as stored if it had ended when the request came, and otherwise up to that moment. */
export async function reportUsage(
  deps: Pick<Kernel, "clock" | "committer"> & Reading & { jobs: Jobs },
  query: UsageQuery,
): Promise<UsageReport> {
  const { committer, history, pace, jobs } = deps;
  const nowMs = deps.clock.now();
  const { sinceMs, untilMs } = rangeOf(query, nowMs);
  const lastId = committer.nextEventId - 1;
  // A task gives up its allocation as it ends, which it may do while the others are added up.
  const running = Array.from(jobs.tasks.values(), (task) => ({ task, allocation: task.allocation }));
  const tally = new Tally(query);
  await paced(pace, running, ({ task: { record, job, lastEventId, gauge }, allocation }) => {
    const usage = usageOf({ record, job, lastEventId, gauge, allocation }, untilMs);
    if (!usage) return;
    const { fromMs, measuredGpuMs = 0, idleGpuMs = 0 } = usage;
    const ms = untilMs - Math.max(fromMs, sinceMs);
    const part = ms / Math.max(nowMs - fromMs, ms);
    tally.add({ ...usage, ms, measuredGpuMs: measuredGpuMs * part, idleGpuMs: idleGpuMs * part });
  });
  if (committer.storedEventId < lastId) await committer.flush();
  for await (const page of history.allocatedTimes({ sinceMs, untilMs, lastId })) {
    await paced(pace, page, (time) => tally.add(time));
  }
  return { since: toTime(sinceMs), until: toTime(untilMs), ...(await tally.view(pace)) };
}

function rangeOf({ since, until }: UsageQuery, nowMs: number): { sinceMs: number; untilMs: number } {
  const [sinceMs = 0, untilMs = 0] = [since, until].map((text) =>
    Math.round(Math.max(Math.min(parseSince(text, nowMs) ?? nowMs, nowMs), 0)),
  );
  if (sinceMs < untilMs) return { sinceMs, untilMs };
  const end = until === undefined || untilMs === nowMs ? "now" : `until (${until})`;
  throw new MusterError("Invalid", `the range is empty: since (${since}) must be before ${end}`);
}

class Tally {
  readonly #rows = new Map<string, Row>();
  readonly #total: Sums = new Map();

  constructor(private readonly query: UsageQuery) {}

  add({ queue, owner, held, ms, measuredGpuMs = 0, idleGpuMs = 0 }: AllocatedTime): void {
    const { by, user = owner, queue: under = queue } = this.query;
    if (owner !== user || !lineage(queue).includes(under)) return;
    const names = { queue: by === "user" ? undefined : queue, user: by === "queue" ? undefined : owner };
    // A space sorts before every character that a queue's name may contain.
    const key = `${names.queue} ${names.user}`;
    const row = this.#rows.get(key) ?? { ...names, sums: new Map() };
    this.#rows.set(key, row);
    const times = Object.entries<number>(JSON.parse(held)).map(
      ([resource, amount]) => [resource, amount * ms] as const,
    );
    for (const [name, time] of [...times, [MEASURED, measuredGpuMs] as const, [IDLE, idleGpuMs] as const]) {
      for (const sums of [row.sums, this.#total]) sums.set(name, (sums.get(name) ?? 0) + time);
    }
  }

  async view(pace: Pace): Promise<Pick<UsageReport, "items" | "total">> {
    const items: UsageReport["items"] = [];
    await paced(pace, byKey(this.#rows), ([, { sums, ...names }]) => items.push({ ...names, ...hoursOf(sums) }));
    return { items, total: hoursOf(this.#total) };
  }
}

function hoursOf(sums: Sums): Hours {
  const hours = (resource: string, unit = 1): number => Number(((sums.get(resource) ?? 0) / unit / HOUR_MS).toFixed(6));
  const models = byKey(sums).flatMap(([resource]) => {
    const model = modelIn(resource);
    return model === undefined ? [] : [[model, hours(resource)]];
  });
  return {
    gpuHours: hours("gpu"),
    gpuHoursByModel: Object.fromEntries(models),
    measuredGpuHours: hours(MEASURED),
    idleGpuHours: sums.get(MEASURED) ? hours(IDLE) : undefined,
    cpuHours: hours("cpu"),
    memoryGibHours: hours("memory", GIB),
  };
}

function byKey<Value>(map: ReadonlyMap<string, Value>): [string, Value][] {
  return [...map].sort(([a], [b]) => (a < b ? -1 : 1));
}
