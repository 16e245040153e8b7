import { groupBy, slices, spanMsOf, type Waits, waitsOf } from "../figures.ts";
import type { Filled } from "../fill.ts";
import type { Finished, Replayed } from "../replay.ts";
import type { ReplayFigures, Simulation } from "../simulate.ts";
import { sizeOf } from "../site.ts";
import { headlines, showSpan, showWaits, WAIT_TITLES } from "../summary.ts";
import { countAxis, ratioAxis, timeAxis, waitAxis } from "./axes.ts";
import { html, type Markup } from "./markup.ts";
import { areaPlot, type Box, boxPlot, type Series } from "./plots.ts";
import { STYLE } from "./style.ts";

const SLICES = 200;
const MOST_SIZE_CLASSES = 11;

/** One page that runs nothing and loads nothing. `settings` says in a line how the simulation was set up. */
export function reportPage(simulation: Simulation, title: string, settings: string): string {
  const { remarks } = simulation;
  const cards = headlines(simulation).map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`);
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}: a Muster simulation</title>
<style>${STYLE}</style>
<h1>${title}</h1>
<p>Simulated by Muster with ${settings}.</p>
<dl>${cards}</dl>
${"filled" in simulation ? allocation(simulation.filled) : ofReplay(simulation.replayed, simulation.figures)}
${remarks.length > 0 && html`<h2>Left out or assumed</h2><ul>${remarks.map((remark) => html`<li>${remark}</li>`)}</ul>`}
</html>
`.text;
}

function ofReplay(replayed: Replayed, { queues }: ReplayFigures): Markup {
  const { moments, resource } = replayed;
  const spanMs = spanMsOf(moments);
  const frame = { x: timeAxis(spanMs), xTitle: "Time since the first job arrived", height: 240 };
  const steps = (values: readonly number[]): Series["points"] =>
    values.flatMap((value, at) => [at, at + 1].map((edge) => [(edge * spanMs) / SLICES, value] as const));
  const used = slices(moments, "utilization", SLICES).map(({ mean }) => mean);
  // On a cluster that is nearly idle, a line at the foot of the plot would show nothing.
  const top = [0.01, 0.1].find((ratio) => Math.max(...used) <= ratio) ?? 1;
  const waiting = slices(moments, "waitingJobs", SLICES);
  const peaks = waiting.map(({ peak }) => peak);
  const each = showSpan(spanMs / SLICES);
  const byQueue = Object.entries(queues);
  return html`<h2>Utilisation</h2>
<p>The share of all ${resource} that jobs held, as a mean over each ${each}.</p>
${areaPlot({ ...frame, title: "Utilisation over time", y: ratioAxis(top) }, [{ look: "mean", points: steps(used) }])}
<h2>Queue length</h2>
<p>Jobs that waited: the mean over each ${each} in blue, and the peak in orange.</p>
${areaPlot({ ...frame, title: "Queue length over time", y: countAxis(Math.max(...peaks)) }, [
  { look: "peak", points: steps(peaks) },
  { look: "mean", points: steps(waiting.map(({ mean }) => mean)) },
])}
${waitsBySize(replayed)}
${byQueue.length > 1 && html`<h2>Waits by queue</h2>${waitTable("Queue", byQueue)}`}`;
}

function waitsBySize({ finished, resource }: Replayed): Markup {
  const classes = sizeClasses(finished, resource);
  const boxes = classes.map(([label, jobs]) => boxOf(`${label} ${resource}`, jobs));
  const title = `Size in ${resource}`;
  const x = {
    place: (at: number): number => (at + 0.5) / classes.length,
    ticks: classes.map(([label], value) => ({ value, label })),
  };
  const y = waitAxis(Math.max(...boxes.map(({ max }) => max)));
  return html`<h2>Waits by job size</h2>
<p>Each box holds the middle half of the waits, with the median as a bar. Whiskers reach the 5th and 95th percentiles.
The diamond is the mean, and the ring is the longest. The scale is logarithmic.</p>
${boxPlot({ title: "Waits by job size", x, y, xTitle: title, height: 340 }, boxes)}
${waitTable(
  title,
  classes.map(([label, jobs]) => [label, waitsOf(jobs)]),
)}`;
}

/** Each class ends at a power of two, or of a larger base where that would make too many. */
function sizeClasses(finished: readonly Finished[], resource: string): [string, Finished[]][] {
  for (let base = 2; ; base *= 2) {
    const classes = groupBy(finished, ({ job }) => {
      const size = sizeOf(job, resource);
      if (size < 1) return size === 0 ? 0 : 0.5;
      return base ** Math.ceil(Math.log2(size) / Math.log2(base));
    });
    if (classes.size > MOST_SIZE_CLASSES) continue;
    return [...classes]
      .sort(([a], [b]) => a - b)
      .map(([, jobs]) => {
        const sizes = jobs.map(({ job }) => sizeOf(job, resource)).sort((a, b) => a - b);
        return [[...new Set([sizes[0], sizes.at(-1)])].join("–"), jobs];
      });
  }
}

function boxOf(label: string, jobs: readonly Finished[]): Box {
  const waits = jobs.map(({ waitMs }) => waitMs).sort((a, b) => a - b);
  const quantiles = [0.05, 0.25, 0.5, 0.75, 0.95].map((share) => waits[Math.ceil(share * waits.length) - 1] ?? 0);
  const { meanWaitSeconds, maxWaitSeconds } = waitsOf(jobs);
  const tip = `${label}: median ${showSpan(quantiles[2] ?? 0)}, 95th percentile ${showSpan(quantiles[4] ?? 0)}`;
  return { tip, quantiles, mean: meanWaitSeconds * 1000, max: maxWaitSeconds * 1000 };
}

function waitTable(title: string, rows: readonly (readonly [string, Waits])[]): Markup {
  const head = [title, ...WAIT_TITLES].map((text) => html`<th scope="col">${text}</th>`);
  const body = rows.map(
    ([label, waits]) => html`<tr>${[label, ...showWaits(waits)].map((text) => html`<td>${text}</td>`)}</tr>\n`,
  );
  return html`<div class="wide"><table><tr>${head}</tr>\n${body}</table></div>`;
}

function allocation({ steps }: Filled): Markup {
  const every = Math.ceil(steps.length / SLICES);
  const shown = [{ demand: 0, allocation: 0 }, ...steps.filter((_, at) => (steps.length - 1 - at) % every === 0)];
  const x = ratioAxis(shown.at(-1)?.demand ?? 1);
  const frame = { title: "GPU allocation", x, y: ratioAxis(1), xTitle: "GPU asked for, over all GPU", height: 380 };
  return html`<h2>GPU allocation</h2>
<p>The share of all GPU that was allocated as jobs arrived. The dashed line is a packing that wastes none.</p>
${areaPlot(frame, [
  { look: "ideal", points: shown.map(({ demand }) => [demand, Math.min(demand, 1)]) },
  { look: "mean", points: shown.map((step) => [step.demand, step.allocation]) },
])}`;
}
