import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 600_000;

/** Numbers by their unit. */
export type Figures = Readonly<Record<string, number>>;

export interface Benchmark {
  readonly title: string;
  readonly needsKubernetes?: boolean;
  /** For one that is long, or whose figures do not vary. */
  readonly rounds?: number;
  /** One that answers with text could not be run, for that reason. */
  readonly contenders: Readonly<Record<string, () => Promise<Figures | string>>>;
}

/** Contenders take turns, so that a noisy minute does not fall on one alone. */
export async function compare({ contenders }: Benchmark, rounds: number): Promise<void> {
  const results = new Map(Object.keys(contenders).map((name) => [name, [] as (Figures | string)[]]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) results.get(name)?.push(await run());
  }
  for (const [name, runs] of results) {
    const obstacle = runs.find((run) => typeof run === "string");
    console.log(`  ${name.padEnd(36)}${obstacle ? `not run: ${obstacle}` : summary(runs as Figures[])}`);
  }
}

function summary(runs: readonly Figures[]): string {
  const show = (value = 0): string => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 2 : 0 });
  return Object.keys(runs[0] ?? {})
    .map((unit) => {
      const values = runs.map((run) => run[unit] ?? 0);
      const range = runs.length > 1 ? ` (${show(Math.min(...values))}–${show(Math.max(...values))})` : "";
      return `${show(median(values))} ${unit}${range}  `.padEnd(range ? 32 : 24);
    })
    .join("")
    .trimEnd();
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[(values.length - 1) >> 1] ?? Number.NaN;
}

export async function seconds(work: () => unknown): Promise<number> {
  const startMs = performance.now();
  await work();
  return (performance.now() - startMs) / 1000;
}

export async function until(what: string, isSo: () => Promise<boolean>): Promise<void> {
  const endMs = Date.now() + PATIENCE_MS;
  while (!(await isSo())) {
    if (Date.now() > endMs) throw new Error(`gave up waiting until ${what}`);
    await sleep(500);
  }
}

/** What a running process has used since it started, with all of its threads. */
export function usageOf(pid: number): Figures {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [user, system] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14);
  const [, peakKiB] = /^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8")) ?? [];
  return { "CPU s": (Number(user) + Number(system)) / 100, "peak MiB": Number(peakKiB) / 1024 };
}

/** Calls `work` for each number below `count`, some at a time. */
export async function inParallel(count: number, atOnce: number, work: (at: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}
