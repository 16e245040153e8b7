import { test } from "vitest";
import { Trial } from "./trial.ts";

/** MUSTER_SEEDS=0-9999 runs more. */
const [first, last = first] = (process.env.MUSTER_SEEDS ?? "0-199").split("-").map(Number);
/** It gives room back, binds another's pod there, and crashes. */
const ONCE_FAILED = [492];
const seeds = new Set([...Array.from({ length: last - first + 1 }, (_, at) => first + at), ...ONCE_FAILED]);

test.each([...seeds])(
  "under faults nothing is lost, doubled, over a limit or partial, and all drains: seed %i",
  (seed) => new Trial(seed).run(),
);
