import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo, useState } from "react";
import { formatDuration } from "../../../src/model/duration.ts";
import type { UsageHistory, UsageSample } from "../../../src/model/schemas/insights.ts";
import { insights } from "../../api/client.ts";
import { useChoice } from "../../ui/address.ts";
import { count, type MainResource, resourceName, showAmount, sum } from "../../ui/amounts.ts";
import { BYTE_STEPS, Chart, type ChartSeries } from "../../ui/chart.tsx";
import { Segments } from "../../ui/controls.tsx";
import { Legend, Panel } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/loaded.tsx";
import { type ColourOf, OTHER_QUEUES, useQueueColours } from "../../ui/queue-colours.ts";
import { shortTime } from "../../ui/time.tsx";

const RANGES = ["24h", "1h", "6h", "7d", "30d"] as const;
const WHOLE_STEPS = Array.from({ length: 8 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

export default function UsageCharts({
  resources,
}: {
  resources: readonly [MainResource, ...MainResource[]];
}): ReactNode {
  const [range, setRange] = useChoice("range", RANGES);
  const [resource, setResource] = useChoice("resource", resources);
  const history = useQuery({
    queryKey: ["usage", range],
    queryFn: () => historyOf(range),
    placeholderData: keepPreviousData,
    refetchInterval: 30_000,
    meta: { still: true },
  });
  const actions = (
    <>
      <Segments label="Resource" choices={resources} value={resource} onChange={setResource} nameOf={resourceName} />
      <Segments label="Period" choices={["1h", "6h", "24h", "7d", "30d"]} value={range} onChange={setRange} />
    </>
  );
  return (
    <Panel title="Use against capacity, by queue" actions={actions}>
      <Loaded query={history}>
        {(data) =>
          data.items.length > 1 ? (
            <Charts history={data} resource={resource} />
          ) : (
            <Empty title="No history yet">
              <p>Use is recorded while the server runs. The chart appears after its first minute or two.</p>
            </Empty>
          )
        }
      </Loaded>
    </Panel>
  );
}

/** Fetches the history of use. A server under six hours old has few long steps, so it is shown by the minute. */
async function historyOf(range: string): Promise<UsageHistory> {
  const history = await insights.usageHistory(range);
  const isYoung = Date.now() - Date.parse(history.items[0]?.at ?? "") < 6 * 3_600_000;
  return isYoung && history.stepSeconds > 60 ? insights.usageHistory("6h") : history;
}

function Charts({ history, resource }: { history: UsageHistory; resource: MainResource }): ReactNode {
  const [cursor, setCursor] = useState<number>();
  const queues = useMemo(() => busiestIn(history, resource), [history, resource]);
  const colourOf = useQueueColours(queues);
  const { timesMs, use, waiting } = useMemo(
    () => toSeries(history, resource, queues, colourOf),
    [history, resource, queues, colourOf],
  );
  const at = Math.min(cursor ?? Infinity, timesMs.length - 1);
  const show = (value: number): string => showAmount(resource, value);
  const legendOf = (series: readonly ChartSeries[], format: (value: number) => string) =>
    series.map(({ name, colour, kind, values }) => {
      const value = values[at];
      return { name, colour, kind, value: typeof value === "number" ? format(Math.round(value * 10) / 10) : "–" };
    });
  const charts = [
    {
      label: `${resourceName(resource)} use`,
      height: 210,
      series: use,
      format: show,
      steps: resource === "memory" ? BYTE_STEPS : undefined,
    },
    { label: "Waiting jobs", height: 92, series: waiting, format: count, steps: WHOLE_STEPS },
  ];
  const time = shortTime(timesMs[at] ?? 0);
  return charts.map((chart, position) => {
    const legend = legendOf(chart.series, chart.format);
    const valueText = `${time}: ${legend.map(({ name, value }) => `${name} ${value}`).join(", ")}`;
    return (
      <div key={chart.label} className="chart-block">
        <div className="row">
          <Legend entries={legend} />
          {position === 0 && (
            <span className="muted push">
              mean of {formatDuration(history.stepSeconds * 1000)} from {time}
            </span>
          )}
        </div>
        <Chart {...chart} timesMs={timesMs} cursor={cursor} onCursor={setCursor} valueText={valueText} />
      </div>
    );
  });
}

function usedBy(queue: string, resource: MainResource, { queues }: UsageSample): number {
  return queues.find(({ name }) => name === queue)?.used[resource] ?? 0;
}

/** Returns the queues that used the resource, busiest first. The history names no more of them than there are colours. */
function busiestIn({ items }: UsageHistory, resource: MainResource): string[] {
  return [...new Set(items.flatMap(({ queues }) => queues.map(({ name }) => name)))]
    .map((name) => ({ name, total: sum(items, (sample) => usedBy(name, resource, sample)) }))
    .filter(({ total }) => total > 0)
    .sort((a, b) => b.total - a.total)
    .map(({ name }) => name);
}

function toSeries({ items, stepSeconds }: UsageHistory, resource: MainResource, queues: string[], colourOf: ColourOf) {
  // A step with no sample breaks the line, since the server was not running.
  const points = items.flatMap((sample, at): { atMs: number; sample?: UsageSample }[] => {
    const [atMs, nextMs] = [Date.parse(sample.at), Date.parse(items[at + 1]?.at ?? sample.at)];
    const gapMs = atMs + stepSeconds * 1000;
    return nextMs > gapMs ? [{ atMs, sample }, { atMs: gapMs }] : [{ atMs, sample }];
  });
  const series = (name: string, colour: string, read: (sample: UsageSample) => number): ChartSeries => {
    return { name, colour, kind: "area", values: points.map(({ sample }) => (sample ? read(sample) : null)) };
  };
  const other = series("All others", OTHER_QUEUES, (sample) => {
    const rest = sample.used[resource] - sum(queues, (name) => usedBy(name, resource, sample));
    // A remainder below a thousandth is only rounding.
    return rest > sample.used[resource] / 1000 ? rest : 0;
  });
  const use: ChartSeries[] = [
    ...queues.map((name) => series(name, colourOf(name), (sample) => usedBy(name, resource, sample))),
    ...(other.values.some(Boolean) ? [other] : []),
    { ...series("Capacity", "var(--muted)", ({ capacity }) => capacity[resource]), kind: "dashed" },
  ];
  const waiting = [series("Waiting jobs", "var(--waiting)", ({ waitingJobs }) => waitingJobs)];
  return { timesMs: points.map(({ atMs }) => atMs), use, waiting };
}
