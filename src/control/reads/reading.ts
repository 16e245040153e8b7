import type { Actor } from "../../auth/actor.ts";
import type { Pace } from "../../store/pace.ts";
import type { Reading } from "../../store/readers.ts";
import { JobLookup, type Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";

const THINGS_TO_A_PAUSE = 200;

type ReaderDeps = Pick<Kernel, "committer" | "readers"> & { readonly jobs: Jobs };

/** Control's parts as one read has them: its history and its lookup go at its pace, and the lookup finds outlines. */
export type InReading<Deps> = Omit<Deps, "history" | "lookup"> & Reading & { readonly lookup: JobLookup };

/** Runs a user's read, in its turn and until its deadline. */
export function readFor<Deps extends ReaderDeps, Result>(
  deps: Deps,
  { user }: Actor,
  signal: AbortSignal | undefined,
  work: (deps: InReading<Deps>) => Promise<Result>,
  seconds?: number,
): Promise<Result> {
  const { committer, readers, jobs } = deps;
  return readers.read({ user, signal, seconds }, (reading) => {
    const lookup = new JobLookup({ committer, jobs, history: reading.history }, "outline");
    return work({ ...deps, ...reading, lookup });
  });
}

/** Does a little work on each of many things, and lets other work go on in between. */
export async function paced<Thing>(pace: Pace, things: Iterable<Thing>, work: (thing: Thing) => void): Promise<void> {
  let done = 0;
  for (const thing of things) {
    work(thing);
    if (++done % THINGS_TO_A_PAUSE === 0) await pace.pause();
  }
}
