// The jobs that are staged for the visitor, in the order of their submission.
import type { JobChange } from "../model/schemas/job-change.ts";
import type { Recipe } from "./site.ts";

/** A job to submit, or with `retryWith`, the change with which to retry the job of that name. */
export type Exhibit = { readonly minutesAgo: number; readonly user: string } & (
  | Recipe
  | { readonly name: string; readonly retryWith: JobChange }
);

const LLM = { user: "llm-lead", queue: "llm.pretrain", gpu: 8 } as const;
const TOKENIZER = { user: "speech-dev", name: "fit-tokenizer" } as const;

/** The first three tasks diverge early, and two others succeed only when they are tried again. */
const SWEEP_OUTCOMES = Object.fromEntries([
  ...[0, 1, 2].map((index) => [`SIMULATED_EXIT_${index}`, "1"]),
  ...[4, 8].map((index) => [`SIMULATED_EXIT_${index}`, "1,0"]),
  ...[7, 5, 4, 23, 19, 16, 24, 18, 15, 22, 19, 14].map((minutes, index) => [
    `SIMULATED_RUNTIME_${index}`,
    `${minutes}m`,
  ]),
]);

export const EXHIBITS: readonly Exhibit[] = [
  {
    minutesAgo: 620,
    user: "vision-dev",
    name: "train-segmenter",
    queue: "vision.detection",
    replicas: 2,
    gpu: 4,
    minutes: 150,
    env: { SIMULATED_LOAD: "92", SIMULATED_MEMORY: "250Gi" },
    spec: { priority: 5, retries: 1, outputs: ["results"], topology: { key: "rack", required: true } },
  },
  {
    minutesAgo: 480,
    user: "speech-dev",
    name: "lr-sweep",
    queue: "speech",
    gpu: 1,
    minutes: 25,
    flags: ["--lr", "{lr}", "--batch", "{batch}"],
    env: SWEEP_OUTCOMES,
    spec: {
      priority: 5,
      retries: 1,
      parallelism: 4,
      outputs: ["results"],
      matrix: { lr: ["0.1", "0.01", "0.003", "0.001"], batch: ["32", "64", "128"] },
    },
  },
  { minutesAgo: 360, ...TOKENIZER, queue: "speech", gpu: 0, minutes: 50, env: { SIMULATED_MEMORY: "92Gi" } },
  { minutesAgo: 280, ...TOKENIZER, retryWith: { resources: { memory: "128Gi" } } },
  {
    minutesAgo: 270,
    ...LLM,
    name: "pretrain-13b-1",
    replicas: 4,
    minutes: 360,
    env: { SIMULATED_LOAD: "96", SIMULATED_MEMORY: "500Gi" },
    spec: { priority: 5, topology: { key: "block" } },
  },
  {
    minutesAgo: 150,
    user: "speech-intern",
    name: "forgotten-notebook",
    queue: "speech",
    gpu: 2,
    minutes: 720,
    env: { SIMULATED_IDLE_AFTER: "55m", SIMULATED_LOAD: "60" },
    spec: { priority: 10 },
  },
  { minutesAgo: 70, ...LLM, name: "distill-3b", minutes: 120, spec: { after: ["pretrain-13b-1"] } },
  // This job is too large to start, so it gets a reservation, and the short ones that follow pass it.
  { minutesAgo: 65, ...LLM, name: "pretrain-70b-2", replicas: 9, minutes: 150, spec: { priority: 10 } },
  ...[40, 28, 16, 6].map((minutesAgo, at) => ({
    minutesAgo,
    ...LLM,
    user: "llm-dev",
    name: `ablation-${at + 3}`,
    minutes: 70,
  })),
];
