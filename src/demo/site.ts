// The demo's made-up organisation: its clusters, its queues, and what its teams tend to submit.
import type { JobManifest } from "../model/schemas/job.ts";
import type { Manifest } from "../model/schemas/manifest.ts";
import type { QueueManifest } from "../model/schemas/queue.ts";
import { LEVELS } from "./simulated-nodes.ts";

const [EAST, WEST] = ["simulated-east", "simulated-west"];

function cluster(name: string, options: Record<string, unknown>): Manifest {
  // A quarantine that began during the demo's day outlasts any visit.
  const spec = { executor: "simulated", options, topology: [...LEVELS], quarantine: { duration: "3d" } };
  return { kind: "Cluster", metadata: { name }, spec };
}

function queue(name: string, spec: QueueManifest["spec"]): Manifest {
  return { kind: "Queue", metadata: { name }, spec };
}

function swarm(name: string, queue: string, replicas: number, items?: string[]): Manifest {
  const template = { image: `registry.example/${name}`, resources: { gpu: 1, cpu: 8, memory: "32Gi" }, ports: [8080] };
  return { kind: "Swarm", metadata: { name }, spec: { queue, replicas, items, clusters: [WEST], template } };
}

export const SITE: readonly Manifest[] = [
  cluster(EAST, {
    pools: [{ name: "h100", nodes: 12, gpus: 8, model: "H100", capacity: { cpu: "128", memory: "1Ti" } }],
  }),
  cluster(WEST, {
    pools: [
      { name: "a100", nodes: 10, gpus: 4, model: "A100", capacity: { cpu: "64", memory: "512Gi" } },
      { name: "cpu", nodes: 2, capacity: { cpu: "96", memory: "384Gi" } },
    ],
    faulty: ["a100-07"],
  }),
  queue("llm", {
    min: { gpu: 48 },
    weight: 2,
    clusters: [EAST],
    preemption: "none",
    budgets: [{ gpuHours: 3000, period: "7d" }],
  }),
  queue("llm.pretrain", { min: { gpu: 32 } }),
  queue("llm.finetune", { min: { gpu: 16 }, max: { gpu: 32 } }),
  queue("vision", {
    min: { gpu: 24 },
    max: { gpu: 56 },
    preemption: "reclaim",
    minRuntime: "20m",
    budgets: [
      { gpuHours: 900, period: "7d", whenSpent: "borrow" },
      { gpuHours: 700, period: "7d", per: "user" },
    ],
  }),
  queue("vision.detection", { min: { gpu: 12 } }),
  queue("vision.generation", { min: { gpu: 12 }, max: { gpu: 32 } }),
  queue("speech", {
    min: { gpu: 8 },
    max: { gpu: 20 },
    clusters: [WEST],
    idleGpus: { warnAfter: "30m", reclaimAfter: "6h" },
    budgets: [{ gpuHours: 1000, period: "30d", model: "a100" }],
  }),
  queue("evals", { min: { gpu: 4 }, max: { gpu: 24 }, order: "responsive" }),
  swarm(
    "camera-feeds",
    "vision.detection",
    4,
    Array.from({ length: 30 }, (_, at) => `camera-${at + 101}`),
  ),
  swarm("transcribers", "speech", 2),
];

export interface Recipe {
  readonly name: string;
  readonly queue: string;
  readonly replicas?: number;
  readonly gpu: number;
  /** The job's time limit. The job runs for somewhat less. */
  readonly minutes: number;
  readonly minReplicas?: number;
  readonly flags?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly spec?: Partial<JobManifest["spec"]>;
}

export interface Habit {
  readonly user: string;
  /** The mean time between the user's submissions, at the busiest time of day. */
  readonly everyMinutes: number;
  /**
   * The user submits nothing for this long before and after the visitor comes, so that EXHIBITS play out as planned.
   */
  readonly restMinutes?: number;
  /** The jobs of one submission. Each job waits for the one before. */
  readonly steps: readonly Recipe[];
}

/** Jobs that are tried again can show that a failure was their node's. */
const RETRIED = { retries: 1 } as const;
const ARRAY = { ...RETRIED, gang: "none", parallelism: 6 } as const;

export const HABITS: readonly Habit[] = [
  {
    ...habit("llm-lead", 130, { name: "pretrain-7b", queue: "llm.pretrain", replicas: 4, gpu: 8, minutes: 240 }),
    restMinutes: 420,
  },
  habit("llm-dev", 38, { name: "sft-chat", queue: "llm.finetune", replicas: 1, gpu: 8, minutes: 120 }),
  habit("llm-intern", 25, { name: "lora-code", queue: "llm.finetune", replicas: 1, gpu: 2, minutes: 90 }),
  habit("vision-dev", 36, {
    name: "detr-finetune",
    queue: "vision.detection",
    replicas: 2,
    minReplicas: 1,
    gpu: 4,
    minutes: 120,
    spec: RETRIED,
  }),
  habit(
    "vision-ci",
    70,
    { name: "prepare-shards", queue: "vision.generation", replicas: 4, gpu: 0, minutes: 20, spec: ARRAY },
    { name: "diffusion-xl", queue: "vision.generation", replicas: 2, gpu: 8, minutes: 90 },
    { name: "score-samples", queue: "vision.generation", replicas: 1, gpu: 1, minutes: 20, spec: RETRIED },
  ),
  habit("speech-dev", 40, { name: "asr-conformer", queue: "speech", replicas: 1, gpu: 4, minutes: 150, spec: RETRIED }),
  habit("speech-ci", 90, { name: "tts-sweep", queue: "speech", replicas: 12, gpu: 1, minutes: 30, spec: ARRAY }),
  habit("eval-bot", 8, {
    name: "eval-suite",
    queue: "evals",
    replicas: 1,
    gpu: 2,
    minutes: 30,
    spec: { clusters: [EAST] },
  }),
];

function habit(user: string, everyMinutes: number, ...steps: Recipe[]): Habit {
  return { user, everyMinutes, steps };
}
