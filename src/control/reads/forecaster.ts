import { messageOf } from "../../model/errors.ts";
import { sleep } from "../../runtime/clock.ts";
import { Semaphore } from "../../runtime/semaphore.ts";
import { TokenBucket } from "../../runtime/token-bucket.ts";
import type { Work } from "../../scheduler/structures/work.ts";
import type { Estimate, EstimatesState } from "../../scheduler/types.ts";
import type { Kernel } from "../kernel/index.ts";

const SLICE_MS = 8;
/** The milliseconds of the thread that renewals may take, and those that trials on snapshots may. */
const FOR_RENEWALS = { perSecond: 100, most: 3000 };
const FOR_TRIALS = { perSecond: 50, most: 3000 };
/** The longest that a request waits for a better answer than the one at hand. */
export const PATIENCE_MS = 2000;
/** Estimates are not renewed while they are younger than this. A small site's are, after any change. */
const FRESH_MS = { small: 1000, large: 5000 };
/** Estimates are of no use once they are this old, or once this many more jobs wait. */
const USELESS = { ageMs: 60_000, newJobs: 1000 };

/**
 * Decides when start estimates are worked out. That is only when someone asks, in slices, and for a bounded share of
 * the time however many ask. So an answer is as fresh as can be afforded, and says when it was made.
 */
export class Forecaster {
  readonly #renewals: TokenBucket;
  readonly #trials: TokenBucket;
  /** Trials take turns, since each holds a snapshot in memory. */
  readonly #trying = new Semaphore(1);
  #renewal: Promise<void> | undefined;
  #isAwaited = false;
  #askedAtMs = Number.NEGATIVE_INFINITY;
  #isClosed = false;

  constructor(private readonly deps: Pick<Kernel, "clock" | "log" | "scheduler">) {
    this.#renewals = new TokenBucket(deps.clock, FOR_RENEWALS);
    this.#trials = new TokenBucket(deps.clock, FOR_TRIALS);
  }

  /** Returns the estimate that is at hand. On a small site, a slice of work is mostly enough to make a new one. */
  estimate(job: string): Estimate | undefined {
    const { scheduler } = this.deps;
    const state = scheduler.estimatesState();
    if (state.isSmall) this.#renewIfDue(state);
    return isUseless(scheduler.estimatesState()) ? undefined : scheduler.estimate(job);
  }

  /**
   * Has the estimates renewed, if that is due. The caller waits for that if those at hand are of no use. It also waits
   * if it is the only one to, and the site is small or nobody has asked lately.
   */
  async refresh(): Promise<void> {
    const { clock, scheduler } = this.deps;
    const [state, nowMs] = [scheduler.estimatesState(), clock.now()];
    const isAlone = !this.#isAwaited && (state.isSmall || nowMs - this.#askedAtMs > FRESH_MS.large);
    const wasUnderWay = this.#renewal !== undefined;
    this.#askedAtMs = nowMs;
    this.#renewIfDue(state);
    if (!this.#renewal || !(isAlone || isUseless(state))) return;
    this.#isAwaited = true;
    await this.#awaitRenewal(nowMs + PATIENCE_MS);
    // One that was under way may have begun before the change that the caller asks about.
    if (wasUnderWay && isAlone) {
      this.#renewIfDue(scheduler.estimatesState());
      await this.#awaitRenewal(nowMs + PATIENCE_MS);
    }
    this.#isAwaited = false;
  }

  /** Answers a question thoroughly, on snapshots, if that can be afforded and is done by `untilMs`, or else quickly. */
  async answer<Result>(ask: (isThorough: boolean) => Work<Result>, untilMs: number): Promise<Result> {
    const mayGoOn = (): boolean => this.deps.clock.now() < untilMs && !this.#trials.isSpent;
    const isWorthIt = mayGoOn() && this.deps.scheduler.estimatesState().canBeCopied;
    const thorough = isWorthIt && (await this.#trying.run(() => this.#inSlices(ask(true), this.#trials, mayGoOn)));
    return ((thorough || (await this.#inSlices(ask(false)))) as IteratorReturnResult<Result>).value;
  }

  close(): void {
    this.#isClosed = true;
  }

  #renewIfDue(state: EstimatesState): void {
    const { scheduler, log } = this.deps;
    const isFresh = state.isSmall ? !state.hasChanged && state.ageMs < FRESH_MS.small : state.ageMs < FRESH_MS.large;
    const isDue = isTooOld(state) || ((!isFresh || isUseless(state)) && !this.#renewals.isSpent);
    if (this.#renewal || !isDue) return;
    this.#renewal = this.#inSlices(scheduler.renewEstimates(), this.#renewals, () => !this.#isClosed)
      .catch((error) => log.error({ cause: messageOf(error) }, "start estimates could not be worked out"))
      .then(() => (this.#renewal = undefined));
  }

  async #awaitRenewal(untilMs: number): Promise<void> {
    const { clock, scheduler } = this.deps;
    const over = new AbortController();
    const waitFor = (ms: number): Promise<void> => Promise.race([this.#renewal, sleep(clock, ms, over.signal)]);
    await waitFor(untilMs - clock.now());
    // The first part of a renewal is short, and gives rough estimates. Without that there is no answer at all.
    while (this.#renewal && isTooOld(scheduler.estimatesState())) await waitFor(SLICE_MS);
    over.abort();
  }

  /** The first slice is done before this returns. It returns undefined if the work was given up. */
  async #inSlices<Result>(
    work: Work<Result>,
    account?: TokenBucket,
    mayGoOn = () => true,
  ): Promise<IteratorReturnResult<Result> | undefined> {
    const { clock, scheduler } = this.deps;
    for (; mayGoOn(); await sleep(clock, 0)) {
      const beganMs = clock.now();
      scheduler.setTime(beganMs);
      let step = work.next();
      while (!step.done && clock.now() - beganMs < SLICE_MS) step = work.next();
      account?.borrow(clock.now() - beganMs);
      if (step.done) return step;
    }
    return undefined;
  }
}

function isTooOld({ ageMs }: EstimatesState): boolean {
  return ageMs > USELESS.ageMs;
}

function isUseless(state: EstimatesState): boolean {
  return isTooOld(state) || state.newJobs > USELESS.newJobs;
}
