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
  const steps: MeasuredStep[] = [];
  await paced(pace, parts, (part) => {
    const atMs = part[0] * 1000 - ((part[0] * 1000) % stepMs);
    if (steps.at(-1)?.atMs !== atMs) steps.push(new MeasuredStep(atMs));
    steps.at(-1)?.include(part);
  });
  const items = steps.flatMap((step, at) => viewSince(steps[at - 1], step, stepMs));
  return { group, stepSeconds: stepMs / 1000, items };
}

/** Gives a step, after those that had no reading since the one before. One of its readings may stand for them too. */
function viewSince(before: MeasuredStep | undefined, step: MeasuredStep, stepMs: number): Measurements["items"] {
  const levels = Object.fromEntries(Object.entries(step.levels).map(([measure, level]) => [measure, viewLevel(level)]));
  const items: Measurements["items"] = [];
  for (let atMs = before ? before.atMs + stepMs : step.atMs; atMs <= step.atMs; atMs += stepMs)
    items.push({ at: toTime(atMs), ...(atMs >= step.sinceMs && levels) });
  return items;
}

function viewLevel({ mean, highest, held }: Level): MeasuredLevel {
  return { mean: rounded(mean), highest: rounded(highest) ?? highest, held: rounded(held) };
}
