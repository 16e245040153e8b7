import type { GpuCounts, NodeTally } from "../../../src/model/schemas/insights.ts";
import { count, counted, sum } from "../../ui/amounts.ts";
import type { LegendEntry } from "../../ui/layout.tsx";
import { type ColourOf, OTHER_QUEUES } from "../../ui/queue-colours.ts";

const PARTS = ["free", "used", "reserved", "stranded", "unavailable"] as const;

export function allGpus(gpus: GpuCounts): number {
  return sum(PARTS, (part) => gpus[part]);
}

/** Formats the counts as in `4 free · 10 used · 2 stranded`. */
export function showGpus(gpus: GpuCounts): string {
  const shown = PARTS.filter((part) => gpus[part] > 0 || part === "free");
  return shown.map((part) => `${count(gpus[part])}\u00a0${part}`).join(" · ");
}

/** Returns the top queues that run on any of these nodes, busiest first. */
export function busiestQueues(tallies: readonly NodeTally[]): string[] {
  const sums = new Map<string, { gpus: number; tasks: number }>();
  for (const { name, gpus, tasks } of tallies.flatMap(({ queues }) => queues)) {
    const before = sums.get(name) ?? { gpus: 0, tasks: 0 };
    sums.set(name, { gpus: before.gpus + gpus, tasks: before.tasks + tasks });
  }
  const ranked = [...sums].sort(
    ([one, a], [other, b]) => b.gpus - a.gpus || b.tasks - a.tasks || (one < other ? -1 : 1),
  );
  return ranked.map(([name]) => name);
}

/** Says who has the GPUs that are used. Nodes with no GPUs get no counts. */
export function holdersLegend({ gpus, queues }: NodeTally, colourOf: ColourOf): LegendEntry[] {
  const figure = (amount: number): string | undefined => (allGpus(gpus) > 0 ? count(amount) : undefined);
  const others = queues.filter(({ name }) => colourOf(name) === OTHER_QUEUES);
  const foreign = gpus.used - sum(queues, (queue) => queue.gpus);
  const entries = queues
    .filter((queue) => !others.includes(queue))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((queue) => ({ name: queue.name, colour: colourOf(queue.name), value: figure(queue.gpus) }));
  if (others.length > 0) {
    const value = figure(sum(others, (queue) => queue.gpus));
    entries.push({ name: counted(others.length, "other queue"), colour: OTHER_QUEUES, value });
  }
  // Less than a thousandth is only rounding.
  if (foreign >= 0.001) entries.push({ name: "Others' pods", colour: "var(--foreign)", value: figure(foreign) });
  return entries;
}

/** Says what has become of the other GPUs. */
export function roomLegend({ gpus, promisedGpus }: NodeTally): LegendEntry[] {
  if (allGpus(gpus) === 0) return [];
  const entries = [
    { name: "Free", kind: "free", amount: gpus.free },
    { name: "Stranded", kind: "stranded", amount: gpus.stranded },
    { name: "Unavailable", kind: "unavailable", amount: gpus.unavailable },
    { name: "Reserved and idle", kind: "pending", amount: gpus.reserved },
    { name: "Reserved once its work ends", kind: "promised", amount: promisedGpus },
  ];
  return entries.flatMap(({ amount, ...entry }) =>
    amount > 0 || entry.kind === "free" ? { ...entry, value: count(amount) } : [],
  );
}
