import { showCount, showSpan } from "../summary.ts";

export interface Axis {
  /** Where a value lies, from 0 to 1. */
  readonly place: (value: number) => number;
  readonly ticks: readonly { readonly value: number; readonly label: string }[];
}

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const ROUND_COUNTS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();
const ROUND_SPANS_MS = [
  ...ROUND_COUNTS.filter((ms) => ms < SECOND),
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...ROUND_COUNTS.map((count) => count * DAY),
];
const DECADES_MS = [0, SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];

/** Makes an axis from 0 to `most`, or with `isPadded` to the first tick that is not below it. */
function linear(most: number, steps: readonly number[], show: (value: number) => string, isPadded: boolean): Axis {
  const step = steps.find((each) => most / each <= (isPadded ? 5 : 9)) ?? most;
  const end = isPadded ? Math.max(Math.ceil(most / step), 1) * step : most || step;
  const values = Array.from({ length: Math.floor(end / step + 1e-9) + 1 }, (_, at) => at * step);
  return { place: (value) => value / end, ticks: values.map((value) => ({ value, label: show(value) })) };
}

export function countAxis(most: number): Axis {
  return linear(most, ROUND_COUNTS, showCount, true);
}

export function timeAxis(spanMs: number): Axis {
  return linear(spanMs, ROUND_SPANS_MS, (ms) => (ms === 0 ? "0" : showSpan(ms)), false);
}

export function ratioAxis(most: number): Axis {
  return linear(most, [0.002, 0.02, 0.2, 0.5, 1, 2], (ratio) => `${Math.round(ratio * 1000) / 10}%`, false);
}

/** The axis is logarithmic, since waits run from nothing to weeks. */
export function waitAxis(mostMs: number): Axis {
  const endMs = DECADES_MS.find((ms) => ms > 0 && ms >= mostMs) ?? mostMs;
  const height = (ms: number): number => Math.log1p((2 * ms) / SECOND);
  return {
    place: (ms) => height(ms) / height(endMs),
    ticks: DECADES_MS.filter((ms) => ms <= endMs).map((value) => ({ value, label: value ? showSpan(value) : "0" })),
  };
}
