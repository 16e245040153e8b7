import { type KeyboardEvent, type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import UPlot from "uplot";
import { useSignal } from "../api/signal.ts";
import { resolveColour, theme } from "./theme.ts";
import { clockTime, dayOf } from "./time.tsx";

export interface ChartSeries {
  readonly name: string;
  readonly colour: string;
  /** Areas are stacked, from the first up. */
  readonly kind: "area" | "line" | "dashed";
  /** A value is null where nothing is known. */
  readonly values: readonly (number | null)[];
}

interface ChartProps {
  label: string;
  height: number;
  timesMs: readonly number[];
  series: readonly ChartSeries[];
  /** The steps that the values' axis may take. */
  steps?: number[];
  /** The values' axis reaches at least this high. The default is 1. */
  leastTop?: number;
  format: (value: number) => string;
  cursor: number | undefined;
  onCursor: (at: number | undefined) => void;
  valueText: string;
}

export const BYTE_STEPS = Array.from({ length: 60 }, (_, power) => 2 ** power);

const FONT = '11px "Inter", system-ui, sans-serif';
const KEY_STEPS: Readonly<Record<string, number>> = { ArrowLeft: -1, ArrowRight: 1, PageUp: -12, PageDown: 12 };

export function Chart(props: ChartProps): ReactNode {
  const { label, height, timesMs, series, cursor, onCursor, valueText } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot>(null);
  const tell = useEffectEvent(onCursor);
  const create = useEffectEvent((into: HTMLElement) => new UPlot(optionsFor(props, tell), dataOf(props), into));
  const shownTheme = useSignal(theme);

  // biome-ignore lint/correctness/useExhaustiveDependencies: `create` reads them, and a canvas must be drawn anew
  useEffect(() => {
    if (!box.current) return;
    const made = create(box.current);
    plot.current = made;
    const sizes = new ResizeObserver(([entry]) => entry && made.setSize({ width: entry.contentRect.width, height }));
    sizes.observe(box.current);
    return () => {
      sizes.disconnect();
      made.destroy();
    };
  }, [timesMs, series, height, shownTheme]);

  const last = timesMs.length - 1;
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = KEY_STEPS[event.key];
    const at = Math.min(Math.max((cursor ?? last) + (step ?? 0), 0), last);
    if (!step || !plot.current) return;
    event.preventDefault();
    plot.current.setCursor({ left: plot.current.valToPos(timesMs[at] ?? 0, "x"), top: 0 });
    onCursor(at);
  };
  return (
    <div
      ref={box}
      className="chart"
      style={{ height }}
      role="slider"
      tabIndex={0}
      aria-label={label}
      aria-valuemin={0}
      aria-valuemax={last}
      aria-valuenow={cursor ?? last}
      aria-valuetext={valueText}
      onKeyDown={onKeyDown}
      onBlur={() => onCursor(undefined)}
    />
  );
}

/** The highest area is drawn first, and the lower ones over it. */
function inDrawingOrder(series: readonly ChartSeries[]): ChartSeries[] {
  let below: readonly (number | null)[] = [];
  const areas = series
    .filter(({ kind }) => kind === "area")
    .map((each) => {
      const base = below;
      below = each.values.map((value, at) => (value === null ? null : value + (base[at] ?? 0)));
      return { ...each, values: below };
    });
  return [...areas.reverse(), ...series.filter(({ kind }) => kind !== "area")];
}

function dataOf({ timesMs, series }: ChartProps): UPlot.AlignedData {
  return [[...timesMs], ...inDrawingOrder(series).map(({ values }) => [...values])];
}

function tickNames(_: UPlot, ticksMs: number[]): string[] {
  if (ticksMs.some((ms) => ms % 60_000 > 0))
    return ticksMs.map((ms) => `${clockTime(ms)}:${`${new Date(ms).getSeconds()}`.padStart(2, "0")}`);
  return ticksMs.map((ms) => (clockTime(ms) === "00:00" ? dayOf(ms) : clockTime(ms)));
}

/** A value between two gaps is part of no line, so it is drawn as a point. */
function lonePoints({ data }: UPlot, series: number): number[] {
  const values = [...(data[series] ?? [])];
  const isKnown = (at: number): boolean => typeof values[at] === "number";
  return [...values.keys()].filter((at) => isKnown(at) && !isKnown(at - 1) && !isKnown(at + 1));
}

function optionsFor(
  { height, series, steps, leastTop = 1, format }: ChartProps,
  tell: ChartProps["onCursor"],
): UPlot.Options {
  const axis = { stroke: resolveColour("var(--muted)"), font: FONT, ticks: { show: false } };
  return {
    width: 300,
    height,
    ms: 1,
    padding: [8, 26, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, sync: { key: "page" } },
    hooks: { setCursor: [({ cursor }) => tell(cursor.idx ?? undefined)] },
    scales: { y: { range: (_, __, most) => [0, Math.max(most, leastTop) * 1.06] } },
    axes: [
      { ...axis, size: 26, space: 64, grid: { show: false }, values: tickNames },
      {
        ...axis,
        size: 62,
        space: 28,
        ...(steps && { incrs: steps }),
        grid: { stroke: resolveColour("var(--line)"), width: 1 },
        values: (_, ticks) => ticks.map(format),
      },
    ],
    series: [
      {},
      ...inDrawingOrder(series).map(({ colour, kind }) => ({
        stroke: resolveColour(colour),
        width: 1.25,
        points: { show: false, filter: lonePoints, size: 4, fill: resolveColour(colour) },
        ...(kind === "area" && { fill: resolveColour(`color-mix(in srgb, ${colour} 55%, var(--surface))`) }),
        ...(kind === "dashed" && { dash: [4, 4] }),
      })),
    ],
  };
}
