import { UNIT } from "../../model/quantity.ts";
import type { Allocation, Shape } from "../../scheduler/types.ts";
import type { StoredJob, TaskRecord } from "../../store/records.ts";
import type { TaskUsageRecord } from "../../store/task-usage.ts";

interface Charged {
  readonly record: TaskRecord;
  readonly job: StoredJob;
  readonly allocation?: Allocation;
  readonly lastEventId: number;
}

const written = new WeakMap<Shape, string>();

/** What a task has used from its binding until the given time; undefined if that is nothing. */
export function usageOf(
  { record, job, allocation, lastEventId }: Charged,
  untilMs: number,
): TaskUsageRecord | undefined {
  // An executor's clock may give fractions.
  const [fromMs, toMs] = [Math.round(record.boundAtMs ?? untilMs), Math.round(untilMs)];
  if (!allocation || !(toMs > fromMs)) return undefined;
  const { queue, owner } = job.record;
  return { id: lastEventId, queue, owner, fromMs, toMs, held: textOf(allocation.shape) };
}

function textOf(shape: Shape): string {
  const known = written.get(shape);
  if (known !== undefined) return known;
  const amounts = [...shape.resources].map(([resource, amount]) => [resource, Number(amount) / Number(UNIT)]);
  const text = JSON.stringify(Object.fromEntries(amounts));
  written.set(shape, text);
  return text;
}
