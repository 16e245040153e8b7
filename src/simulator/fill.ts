// The packing experiment of Weng et al., "Beware of Fragmentation", USENIX ATC 2023.

import type { TraceJob } from "../formats/traces/trace.ts";
import { MusterError } from "../model/errors.ts";
import { seeded } from "./random.ts";
import { type Site, sizeOf } from "./site.ts";

export interface Filled {
  readonly placed: number;
  /** After each job, the GPU requested so far and the GPU allocated, both as parts of all GPU. */
  readonly steps: readonly { readonly demand: number; readonly allocation: number }[];
}

/** The jobs shuffled, with random copies added or random ones dropped, to ask for `ratio` of the site's GPUs. */
export function workload(site: Site, jobs: readonly TraceJob[], ratio: number, seed: number): TraceJob[] {
  const most = ratio * Number(site.capacity.get("gpu") ?? 0n);
  if (most === 0) throw new MusterError("Invalid", "--fill is about GPUs, and the nodes have none");
  const random = seeded(seed);
  const chosen = jobs
    .map((job) => ({ job, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ job }) => job);
  let requested = chosen.reduce((sum, job) => sum + gpuOf(job), 0);
  if (requested === 0) throw new MusterError("Invalid", "--fill is about GPUs, and no job of the trace asks for one");
  if (requested > most) {
    // After the shuffle, the last ones are random ones.
    while (requested > most) requested -= gpuOf(chosen.pop() as TraceJob);
    return chosen;
  }
  for (;;) {
    const copy = jobs[Math.floor(random() * jobs.length)] as TraceJob;
    requested += gpuOf(copy);
    if (requested > most) return chosen;
    chosen.push(copy);
  }
}

/** Offers the jobs one at a time. None leaves, and one that does not fit has no second try. */
export function fill(site: Site, jobs: readonly TraceJob[], onProgress?: (over: number) => void): Filled {
  const { scheduler } = site;
  const capacity = Number(site.capacity.get("gpu"));
  let [placed, requested, allocated] = [0, 0, 0];
  scheduler.setTime(0);
  const steps = jobs.map((job, at) => {
    const demand = site.demandOf(job, at, 0);
    if (demand.clusters.length > 0) scheduler.setDemand(demand);
    let isPlaced = false;
    for (let done = false; !done; ) {
      const decisions = scheduler.pass(1000);
      done = decisions.done;
      for (const { shape } of decisions.placements.flatMap(({ allocations }) => allocations)) {
        allocated += Number(shape.resources.get("gpu") ?? 0n);
        isPlaced = true;
      }
    }
    scheduler.withdraw(demand.job);
    placed += Number(isPlaced);
    requested += gpuOf(job);
    onProgress?.(at + 1);
    return { demand: requested / capacity, allocation: allocated / capacity };
  });
  return { placed, steps };
}

/** Returns a job's GPU in thousandths, whose sums are exact. */
function gpuOf(job: TraceJob): number {
  return Math.round(sizeOf(job, "gpu") * 1000);
}
