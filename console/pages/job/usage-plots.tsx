import { type ReactNode, useMemo, useState } from "react";
import { formatDuration } from "../../../src/model/duration.ts";
import { highest, type Measure, mean } from "../../../src/model/measured-use.ts";
import type { MeasuredLevel, Measurements } from "../../../src/model/schemas/measurements.ts";
import { count, showAmount } from "../../ui/amounts.ts";
import { BYTE_STEPS, Chart, type ChartSeries } from "../../ui/chart.tsx";
import { Legend } from "../../ui/layout.tsx";
import { fullTime } from "../../ui/time.tsx";

interface Plot {
  readonly measure: Measure;
  readonly label: string;
  readonly format: (value: number) => string;
  /** What to call the line of what a task had. */
  readonly held?: string;
  readonly steps?: number[];
  readonly leastTop: number;
}

const BYTES = { format: (bytes: number) => showAmount("memory", bytes), steps: BYTE_STEPS, leastTop: 2 ** 20 };
const PLOTS: readonly Plot[] = [
  { measure: "cpu", label: "CPU cores", format: count, held: "Asked", leastTop: 0.1 },
  { measure: "memory", label: "Memory", held: "Asked", ...BYTES },
  {
    measure: "gpuUtilization",
    label: "GPU utilization",
    format: (percent) => `${Math.round(percent)}%`,
    steps: [25, 50],
    leastTop: 100,
  },
  { measure: "gpuMemory", label: "GPU memory", held: "Total", ...BYTES },
];
const HEIGHT = 150;

interface UsagePlotsProps {
  measurements: Measurements;
  hasSeveralTasks: boolean;
}

/** Plots each measure of which anything is known, for one task. The plots share their cursor. */
export default function UsagePlots({
  measurements: { items, stepSeconds },
  hasSeveralTasks,
}: UsagePlotsProps): ReactNode {
  const [cursor, setCursor] = useState<number>();
  const timesMs = useMemo(() => items.map(({ at }) => Date.parse(at)), [items]);
  const plots = useMemo(() => PLOTS.map((plot) => ({ ...plot, series: seriesOf(plot, items) })), [items]);
  const at = Math.min(cursor ?? Infinity, items.length - 1);
  const time =
    cursor === undefined
      ? "the whole run"
      : `the ${formatDuration(stepSeconds * 1000)} from ${fullTime(timesMs[at] ?? 0)}`;
  return (
    <>
      <div className="plots">
        {plots.map(({ measure, held: _, ...chart }) => {
          if (chart.series.length === 0) return null;
          const legend = chart.series.map(({ values, ...series }) => {
            const value = cursor === undefined ? overAll(series.kind, values) : values[at];
            return { ...series, value: typeof value === "number" ? chart.format(value) : "unknown" };
          });
          const valueText = `${time}: ${legend.map(({ name, value }) => `${name} ${value}`).join(", ")}`;
          return (
            <figure key={measure}>
              <figcaption>
                <b>{chart.label}</b>
                <Legend entries={legend.filter(({ kind }) => kind === "dashed")} />
                <Legend entries={legend.filter(({ kind }) => kind !== "dashed")} />
              </figcaption>
              <Chart
                {...chart}
                height={HEIGHT}
                timesMs={timesMs}
                cursor={cursor}
                onCursor={setCursor}
                valueText={valueText}
              />
            </figure>
          );
        })}
      </div>
      <p className="plots-note muted">
        {hasSeveralTasks && "Each plot is per task. "}
        The figures are of {time}.
      </p>
    </>
  );
}

/** Sums a series up: an area by its mean, the highest by its peak, and what was held by its last value. */
function overAll(kind: ChartSeries["kind"], values: ChartSeries["values"]): number | undefined {
  const known = values.filter((value) => value !== null);
  return kind === "area" ? mean(known) : kind === "line" ? highest(known) : known.at(-1);
}

function seriesOf({ measure, held = "" }: Plot, items: Measurements["items"]): ChartSeries[] {
  const valuesOf = (figure: keyof MeasuredLevel) => items.map((item) => item[measure]?.[figure] ?? null);
  const series: ChartSeries[] = [
    { name: "Mean", kind: "area", colour: "var(--active)", values: valuesOf("mean") },
    { name: "Highest", kind: "line", colour: "var(--accent)", values: valuesOf("highest") },
    { name: held, kind: "dashed", colour: "var(--muted)", values: valuesOf("held") },
  ];
  return series.filter(({ values }) => values.some((value) => value !== null));
}
