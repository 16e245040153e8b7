import type { Axis } from "./axes.ts";
import { html, type Markup } from "./markup.ts";

const [WIDTH, LEFT, RIGHT, TOP, FOOT] = [920, 56, 24, 12, 46];

export interface Frame {
  readonly title: string;
  readonly x: Axis;
  readonly y: Axis;
  readonly xTitle: string;
  readonly height: number;
}

export interface Series {
  /** The class of the series in the style sheet. */
  readonly look: "peak" | "mean" | "ideal";
  readonly points: readonly (readonly [x: number, y: number])[];
}

export interface Box {
  readonly tip: string;
  /** The 5th, 25th, 50th, 75th and 95th percentiles. */
  readonly quantiles: readonly number[];
  readonly mean: number;
  readonly max: number;
}

export function areaPlot(frame: Frame, series: readonly Series[]): Markup {
  const { toX, toY } = scales(frame);
  const shapes = series.map(({ look, points }) => {
    const line = points.map(([x, y]) => html`${toX(x)},${toY(y)} `);
    const [from, to] = [points[0]?.[0] ?? 0, points.at(-1)?.[0] ?? 0];
    const area = html`<polygon points="${toX(from)},${toY(0)} ${line}${toX(to)},${toY(0)}"/>`;
    return html`<g class="${look}">${area}<polyline points="${line}"/></g>`;
  });
  return plot(frame, shapes);
}

/** The boxes stand at 0, 1, 2 and so on. */
export function boxPlot(frame: Frame, boxes: readonly Box[]): Markup {
  const { toX, toY } = scales(frame);
  const half = Math.min((toX(1) - toX(0)) * 0.28, 26);
  const shapes = boxes.map(({ tip, quantiles, mean, max }, at) => {
    const [low = 0, first = 0, median = 0, third = 0, high = 0] = quantiles.map(toY);
    const x = toX(at);
    return html`<g class="box"><title>${tip}</title>
<path d="M${x},${low}V${first}M${x},${third}V${high}M${x - half / 3},${high}h${half / 1.5}"/>
<rect x="${x - half}" y="${third}" width="${2 * half}" height="${first - third}" rx="2"/>
<path class="median" d="M${x - half},${median}h${2 * half}"/>
<circle class="longest" cx="${x}" cy="${toY(max)}" r="3"/>
<path class="average" d="M${x},${toY(mean) - 5}l5,5l-5,5l-5,-5z"/></g>`;
  });
  return plot(frame, shapes);
}

function scales({ x, y, height }: Frame): Record<"toX" | "toY", (value: number) => number> {
  return {
    toX: (value) => LEFT + x.place(value) * (WIDTH - LEFT - RIGHT),
    toY: (value) => TOP + (1 - y.place(value)) * (height - TOP - FOOT),
  };
}

function plot(frame: Frame, shapes: readonly Markup[]): Markup {
  const { title, x, y, xTitle, height } = frame;
  const { toX, toY } = scales(frame);
  const rules = y.ticks.map(
    ({ value, label }) => html`<path class="rule" d="M${LEFT},${toY(value)}H${WIDTH - RIGHT}"/>
<text x="${LEFT - 8}" y="${toY(value) + 4}" text-anchor="end">${label}</text>`,
  );
  const marks = x.ticks.map(
    ({ value, label }) => html`<path class="rule" d="M${toX(value)},${height - FOOT}v5"/>
<text x="${toX(value)}" y="${height - FOOT + 19}" text-anchor="middle">${label}</text>`,
  );
  return html`<div class="wide"><svg viewBox="0 0 ${WIDTH} ${height}" role="img" aria-label="${title}">
${rules}${marks}${shapes}
<text x="${(LEFT + WIDTH - RIGHT) / 2}" y="${height - 5}" text-anchor="middle">${xTitle}</text></svg></div>`;
}
