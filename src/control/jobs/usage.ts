import { GPU } from "../../model/gpus.ts";
import { toNumber } from "../../model/quantity.ts";
import type { Allocation, Shape } from "../../scheduler/types.ts";
import type { MeasuredGpu, StoredJob, TaskRecord } from "../../store/records.ts";
import type { TaskUsageRecord } from "../../store/task-usage.ts";
import type { Gauge } from "./gauge.ts";

interface Charged {
  readonly record: TaskRecord;
  readonly job: StoredJob;
  readonly allocation?: Allocation;
  readonly lastEventId: number;
  readonly gauge?: Gauge;
}

const written = new WeakMap<Shape, string>();

/** What a task has used from its binding until the given time; undefined if that is nothing. */
export function usageOf(
  { record, job, allocation, lastEventId, gauge }: Charged,
  untilMs: number,
): TaskUsageRecord | undefined {
  // An executor's clock may give fractions.
  const [fromMs, toMs] = [Math.round(record.boundAtMs ?? untilMs), Math.round(untilMs)];
  if (!allocation || !(toMs > fromMs)) return undefined;
  const { queue, owner } = job.record;
  const usage = { id: lastEventId, queue, owner, fromMs, toMs, held: textOf(allocation.shape) };
  const { gpus } = gauge?.totals ?? record.usage ?? {};
  return gpus ? { ...usage, ...gpuTimes(gpus, allocation.shape) } : usage;
}

/** A share of a GPU counts as that share, as it does in GPU-hours. */
function gpuTimes(gpus: readonly MeasuredGpu[], { resources }: Shape): Partial<TaskUsageRecord> {
  const share = Math.min(toNumber(resources.get(GPU)) / gpus.length, 1);
  const total = (field: "measuredMs" | "idleMs"): number =>
    Math.round(share * gpus.reduce((sum, gpu) => sum + gpu[field], 0));
  return total("measuredMs") > 0 ? { measuredGpuMs: total("measuredMs"), idleGpuMs: total("idleMs") } : {};
}

function textOf(shape: Shape): string {
  const known = written.get(shape);
  if (known !== undefined) return known;
  const amounts = [...shape.resources].map(([resource, amount]) => [resource, toNumber(amount)]);
  const text = JSON.stringify(Object.fromEntries(amounts));
  written.set(shape, text);
  return text;
}
