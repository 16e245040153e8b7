// Sets what a group's tasks used beside what they asked for, and advises a better size.

import { gpusIn } from "./gpus.ts";
import {
  bytesText,
  coresText,
  gpuMemoryText,
  highest,
  IDLE_BELOW,
  mean,
  percentText,
  UNKNOWN,
} from "./measured-use.ts";
import { formatQuantity, toNumber, UNIT } from "./quantity.ts";
import { toAmounts } from "./resources.ts";
import type { Group } from "./schemas/job.ts";
import type { Task, TaskUsage } from "./schemas/task.ts";
import { plural } from "./wording.ts";

/** So many of a job's tasks are looked at. */
export const MOST_SIZED_TASKS = 1000;
/** An advised size is this much above the most that was measured. */
const HEADROOM = 1.25;
/** A task that has not completed says little of its needs until it has run this long. */
const TELLING_MS = 5 * 60_000;
const [MIB, GIB] = [2 ** 20, 2 ** 30];

export interface Sizing {
  readonly group: string;
  readonly resource: "cpu" | "memory" | "gpu";
  readonly asked?: string;
  readonly used: string;
  readonly advice?: string;
}

/** `telling` has the usage of the tasks that advice can rest on. */
interface Measured {
  readonly all: readonly TaskUsage[];
  readonly telling: readonly TaskUsage[];
}

export function sizingsOf(groups: readonly Group[], tasks: readonly Task[], nowMs: number): Sizing[] {
  return groups.flatMap(({ name: group, resources }) => {
    const started = tasks.filter(
      ({ metadata, status }) => metadata.group === group && status.startedAt && !status.party,
    );
    if (started.length === 0) return [];
    const usages = (some: readonly Task[]): TaskUsage[] => some.flatMap(({ status }) => status.usage ?? []);
    const measured = { all: usages(started), telling: usages(started.filter((task) => isTelling(task, nowMs))) };
    const asked = toAmounts(resources);
    const gpus = toNumber(gpusIn(resources).amount);
    const ranOut = started.some(({ status }) => status.reason === "OOMKilled");
    return [
      { group, resource: "cpu", asked: resources.cpu, ...ofCpu(toNumber(asked.get("cpu")), measured) },
      {
        group,
        resource: "memory",
        asked: resources.memory,
        ...ofMemory(toNumber(asked.get("memory")), measured, ranOut),
      },
      ...(gpus > 0 ? [{ group, resource: "gpu", asked: `${gpus}`, ...ofGpus(gpus, measured) } as const] : []),
    ];
  });
}

function isTelling({ status: { state, startedAt = "", finishedAt } }: Task, nowMs: number): boolean {
  return state === "Completed" || (finishedAt ? Date.parse(finishedAt) : nowMs) - Date.parse(startedAt) >= TELLING_MS;
}

function ofCpu(asked: number, { all, telling }: Measured): Pick<Sizing, "used" | "advice"> {
  const peakOf = (some: readonly TaskUsage[]): number | undefined =>
    highest(some.flatMap(({ peakCpu, meanCpu }) => [peakCpu, meanCpu]));
  const usual = mean(all.map(({ meanCpu }) => meanCpu));
  if (usual === undefined) return { used: UNKNOWN };
  const used = `${coresText(usual)} on average, ${coresText(peakOf(all))} at most`;
  const busiest = highest(telling.map(({ meanCpu }) => meanCpu));
  if (busiest === undefined) return { used };
  if (busiest > Math.max(1.5 * asked, asked + 0.25)) {
    return { used, advice: `ask for ${coresFor(busiest)}, since it takes what others were promised` };
  }
  const enough = coresFor((peakOf(all) ?? asked) * HEADROOM);
  return { used, advice: enough <= asked / 2 ? `${enough} would do` : undefined };
}

function coresFor(cores: number): number {
  return cores > 2 ? Math.ceil(cores) : Math.max(Math.ceil(cores * 4), 1) / 4;
}

function ofMemory(asked: number, { all, telling }: Measured, ranOut: boolean): Pick<Sizing, "used" | "advice"> {
  const peak = highest(all.map(({ peakMemory }) => peakMemory));
  const used = peak === undefined ? UNKNOWN : `${bytesText(peak)} at most`;
  if (ranOut && asked > 0)
    return { used, advice: `it ran out; try ${sizeText(sizeFor(Math.max(2 * asked, peak ?? 0)))}` };
  if (peak === undefined || !telling.some(({ peakMemory }) => peakMemory !== undefined)) return { used };
  const enough = sizeFor(peak * HEADROOM);
  if (asked === 0)
    return { used, advice: peak >= GIB ? `ask for ${sizeText(enough)}, so that it is kept free` : undefined };
  if (peak > 0.9 * asked) return { used, advice: `it came close to its limit; ask for ${sizeText(enough)}` };
  return { used, advice: enough <= (asked * 2) / 3 ? `${sizeText(enough)} would do` : undefined };
}

function sizeFor(bytes: number): number {
  const step = bytes > 4 * GIB ? GIB : bytes > GIB ? 256 * MIB : 64 * MIB;
  return Math.max(Math.ceil(bytes / step), 1) * step;
}

function sizeText(bytes: number): string {
  return formatQuantity("memory", BigInt(bytes) * UNIT);
}

function ofGpus(asked: number, { all, telling }: Measured): Pick<Sizing, "used" | "advice"> {
  const gpus = all.flatMap((usage) => usage.gpus ?? []);
  const utilization = mean(gpus.map((gpu) => gpu.utilization));
  const [memory, total] = [highest(gpus.map((gpu) => gpu.peakMemory)), highest(gpus.map((gpu) => gpu.memoryTotal))];
  if (utilization === undefined && memory === undefined) return { used: UNKNOWN };
  const used = `utilization ${percentText(utilization)}, memory ${gpuMemoryText(memory, total)}`;
  if (!telling.some((usage) => usage.gpus)) return { used };
  // A GPU that was not measured may well have been at work.
  const atWork = ({ gpus: own = [] }: TaskUsage): number =>
    Math.ceil(asked) - own.filter((gpu) => (gpu.utilization ?? 100) < IDLE_BELOW).length;
  const needed = highest(all.flatMap((usage) => (usage.gpus ? atWork(usage) : []))) ?? asked;
  if (needed <= 0) return { used, advice: "its GPUs were idle; check that the program uses them" };
  if (needed < asked) return { used, advice: `only ${plural(needed, "GPU")} worked; ${needed} would do` };
  const isLight = asked === 1 && (utilization ?? 100) < 30 && (memory ?? Infinity) < 0.4 * (total ?? 0);
  return { used, advice: isLight ? "a share of a GPU, or a smaller one, would do" : undefined };
}
