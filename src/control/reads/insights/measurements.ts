import { MusterError } from "../../../model/errors.ts";
import type { MeasuredLevel, Measurements } from "../../../model/schemas/measurements.ts";
import { toTime } from "../../../model/time.ts";
import { quote, suggest } from "../../../model/wording.ts";
import type { StoredStep } from "../../../store/measurements.ts";
import type { Reading } from "../../../store/readers.ts";
import type { StoredJob } from "../../../store/records.ts";
import { type Jobs, type Level, MeasuredStep, stepFor } from "../../jobs/index.ts";
import { paced } from "../reading.ts";
import { rounded } from "../usage-view.ts";

/** Adds up all that was recorded of a group into even steps, from its first reading to its last. */
export async function measurementsOf(
  { history, pace, jobs }: Reading & { readonly jobs: Jobs },
  { record, definition }: StoredJob,
  wanted: string | undefined,
): Promise<Measurements> {
  const groups = definition.spec.groups.map(({ name }) => name);
  const group = wanted ?? groups[0] ?? "";
  if (wanted !== undefined && !groups.includes(wanted))
    throw new MusterError("NotFound", `job ${record.name} has no group ${quote(wanted)}${suggest(wanted, groups)}`);
  // A piece leaves memory only once it is stored, so in this order none is missed.
  const live = jobs.get(record.id);
  const latest = live ? jobs.recorder.latest(live, group) : [];
  const stored = await history.measurements(record.id, group);
  const pieces = new Map([...stored, ...latest].map(({ fromMs, steps }) => [fromMs, steps]));
  const parts: StoredStep[] = [];
  await paced(pace, pieces.values(), (steps) => parts.push(...JSON.parse(steps)));
  parts.sort(([a], [b]) => a - b);
  const [firstMs, lastMs] = [(parts[0]?.[0] ?? 0) * 1000, (parts.at(-1)?.[0] ?? 0) * 1000];
  const stepMs = stepFor(lastMs - Math.min(record.startedAtMs ?? record.createdAtMs, firstMs));
  const steps = new Map<number, MeasuredStep>();
  await paced(pace, parts, (part) => {
    const number = Math.floor((part[0] * 1000) / stepMs);
    const step = steps.get(number) ?? new MeasuredStep();
    steps.set(number, step);
    step.include(part);
  });
  return { group, stepSeconds: stepMs / 1000, items: [...viewSteps(steps, stepMs)] };
}

/** A step that had no reading is a gap, unless the next one's readings stand for its time too. */
function* viewSteps(
  steps: ReadonlyMap<number, MeasuredStep>,
  stepMs: number,
): Generator<Measurements["items"][number]> {
  let next: number | undefined;
  for (const [number, { levels, sinceMs }] of steps) {
    const figures = Object.fromEntries(Object.entries(levels).map(([measure, level]) => [measure, viewLevel(level)]));
    const first = Math.min(Math.ceil(sinceMs / stepMs), number);
    for (next ??= first; next <= number; next++) yield { at: toTime(next * stepMs), ...(next >= first && figures) };
  }
}

function viewLevel({ mean, highest, held }: Level): MeasuredLevel {
  return { mean: rounded(mean), highest: rounded(highest) ?? highest, held: rounded(held) };
}
