import { parseDuration } from "../../../model/duration.ts";
import { gpusIn } from "../../../model/gpus.ts";
import { type IndexRange, parseIndexes, parseRange } from "../../../model/indexes.ts";
import { TaskNumbers } from "../../../model/job-numbers.ts";
import { parseQuantity, toNumber } from "../../../model/quantity.ts";
import type { Resources } from "../../../model/resources.ts";
import type { Job } from "../../../model/schemas/job.ts";
import { type Asked, askedIn } from "../../annotations.ts";

/** Resources as Slurm counts them, in whole numbers. */
export interface Share {
  readonly nodes: number;
  readonly cpus: number;
  readonly megabytes: number;
  readonly gpus: number;
}

export function shareOf(resources: Resources): Share {
  const whole = (amount: bigint, unit = 1): number => Math.ceil(toNumber(amount) / unit);
  return {
    nodes: 1,
    cpus: whole(parseQuantity("cpu", resources.cpu ?? 0)),
    megabytes: whole(parseQuantity("memory", resources.memory ?? 0), 1024 * 1024),
    gpus: whole(gpusIn(resources).amount),
  };
}

/** What a job asked for, which is the same for all of an array's elements. */
export class Terms {
  readonly asked: Asked;
  readonly id: string;
  readonly number: number;
  readonly name: string;
  readonly user: string;
  readonly partition: string;
  readonly qos: string;
  readonly submitMs: number;
  /** Infinite if it has none. */
  readonly limitSeconds: number;
  /** Only a job with `indexes` is an array here, since only its tasks have numbers. */
  readonly indexes?: readonly IndexRange[];
  /** An array's elements that have never had a node: those that wait for one, and those that were given up. */
  readonly waitingIndexes: readonly IndexRange[];
  readonly cancelledIndexes: readonly IndexRange[];
  readonly numbers: TaskNumbers;
  /** What its first node has. */
  readonly perNode: Share;
  /** What the job has, or each of an array's elements. */
  readonly total: Share;
  readonly gpuModel?: string;

  constructor(readonly job: Job) {
    const { metadata, spec, status } = job;
    const [first] = spec.groups;
    this.asked = askedIn(metadata.annotations);
    this.id = metadata.id;
    this.number = metadata.number;
    this.name = this.asked.name ?? metadata.name;
    this.user = metadata.owner;
    this.partition = spec.queue;
    this.qos = this.asked.qos ?? "normal";
    this.submitMs = Date.parse(metadata.createdAt);
    this.limitSeconds = spec.timeLimit === undefined ? Infinity : Math.ceil(parseDuration(spec.timeLimit) / 1000);
    this.indexes = spec.indexes === undefined ? undefined : parseIndexes(spec.indexes);
    this.waitingIndexes = status.waitingIndexes?.split(",").map(parseRange) ?? [];
    this.cancelledIndexes = status.cancelledIndexes?.split(",").map(parseRange) ?? [];
    this.numbers = new TaskNumbers(metadata.number, spec);
    this.perNode = shareOf(first?.resources ?? {});
    this.total = this.indexes ? this.perNode : totalOf(spec.groups);
    this.gpuModel = first && (gpusIn(first.resources).model ?? first.gpuModels?.[0]);
  }

  /** Whether it has a script, and so a batch step. */
  get isBatch(): boolean {
    return this.asked.command === "sbatch";
  }
}

function totalOf(groups: Job["spec"]["groups"]): Share {
  const shares = groups.map(({ resources, replicas }) => ({ share: shareOf(resources), replicas }));
  const sum = (key: keyof Share): number => shares.reduce((all, { share, replicas }) => all + share[key] * replicas, 0);
  return { nodes: sum("nodes"), cpus: sum("cpus"), megabytes: sum("megabytes"), gpus: sum("gpus") };
}
