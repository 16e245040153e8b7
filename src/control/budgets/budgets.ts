import { setImmediate as yieldToOthers } from "node:timers/promises";
import { messageOf } from "../../model/errors.ts";
import { UNIT } from "../../model/quantity.ts";
import type { Amounts } from "../../model/resources.ts";
import { backoffMs } from "../../runtime/backoff.ts";
import { sleep } from "../../runtime/clock.ts";
import { jobOf } from "../../scheduler/running/run.ts";
import type { Allocation, PastReading, UsageSpan } from "../../scheduler/types.ts";
import type { GpuUsePage } from "../../store/gpu-use.ts";
import type { Jobs } from "../jobs/index.ts";
import type { Kernel } from "../kernel/index.ts";

const RETRY = { firstMs: 100, longestMs: 10_000 };

type BudgetsDeps = Pick<Kernel, "clock" | "log" | "committer" | "history" | "scheduler"> & { readonly jobs: Jobs };

/**
 * Has the scheduler's budgets count what the usage report does: each task from its binding to its end, for its job's
 * owner. Nothing is stored for a budget. Its past is read from the tasks that ended, and the rest still run.
 */
export class Budgets {
  readonly #closing = new AbortController();

  constructor(private readonly deps: BudgetsDeps) {
    deps.scheduler.memory.useRecords({
      ownerOf: (terms) => deps.jobs.get(jobOf(terms))?.record.owner ?? terms.user ?? "",
      spanOf: (allocation) => this.#spanOf(allocation),
    });
  }

  /** Begins to read the past of the budgets that are new. Each holds its GPU work until that is done. */
  load(): void {
    const reading = this.deps.scheduler.memory.readPast();
    if (reading) void this.#read(reading, this.deps.committer.nextEventId - 1);
  }

  close(): void {
    this.#closing.abort();
  }

  #spanOf(allocation: Allocation): UsageSpan | undefined {
    const { boundAtMs, finishedAtMs } = this.deps.jobs.byAllocation.get(allocation)?.record ?? {};
    if (boundAtMs === undefined) return undefined;
    return { fromMs: Math.round(boundAtMs), toMs: finishedAtMs === undefined ? undefined : Math.round(finishedAtMs) };
  }

  /** Reads the tasks that had ended by the event `lastId`. The scheduler counts later ones itself. */
  async #read(reading: PastReading, lastId: number): Promise<void> {
    const { clock, log, committer, history } = this.deps;
    const { signal } = this.#closing;
    for (let cursor = 0, failures = 0; cursor < lastId; ) {
      try {
        if (committer.storedEventId < lastId) await committer.flush();
        const page = await history.gpuUse({ sinceMs: reading.sinceMs, cursor, lastId });
        addTo(reading, page);
        [cursor, failures] = [page.cursor, 0];
        if (cursor < lastId) await yieldToOthers();
      } catch (error) {
        if (signal.aborted) return;
        log.warn({ cause: messageOf(error) }, "cannot read past use, so work under a budget waits");
        await sleep(clock, backoffMs(RETRY, ++failures), signal);
      }
      if (signal.aborted) return;
    }
    reading.finish();
    committer.wakeAfterCommit();
  }
}

function addTo(reading: PastReading, { uses }: GpuUsePage): void {
  const known = new Map<string, Amounts>();
  for (const { queue, owner, held, fromMs, toMs } of uses) {
    const resources = known.get(held) ?? amountsIn(held);
    known.set(held, resources);
    reading.add({ queue, user: owner, resources, fromMs, toMs });
  }
}

function amountsIn(held: string): Amounts {
  const amounts = Object.entries<number>(JSON.parse(held));
  return new Map(amounts.map(([resource, amount]) => [resource, BigInt(Math.round(amount * Number(UNIT)))]));
}
