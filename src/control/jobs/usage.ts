import { UNIT } from "../../model/quantity.ts";
import type { Shape } from "../../scheduler/types.ts";
import type { TaskUsageRecord } from "../../store/task-usage.ts";
import type { LiveTask } from "./live-job.ts";

const written = new WeakMap<Shape, string>();

/** What the task has held from its binding until then; undefined if that is nothing. */
export function usageOf({ record, job, hold, lastEventId }: LiveTask, untilMs: number): TaskUsageRecord | undefined {
  // An executor's clock may give fractions.
  const [fromMs, toMs] = [Math.round(record.boundAtMs ?? untilMs), Math.round(untilMs)];
  if (!hold || !(toMs > fromMs)) return undefined;
  const { queue, owner } = job.record;
  return { id: lastEventId, queue, owner, fromMs, toMs, held: textOf(hold.shape) };
}

function textOf(shape: Shape): string {
  const known = written.get(shape);
  if (known !== undefined) return known;
  const amounts = [...shape.resources].map(([resource, amount]) => [resource, Number(amount) / Number(UNIT)]);
  const text = JSON.stringify(Object.fromEntries(amounts));
  written.set(shape, text);
  return text;
}
