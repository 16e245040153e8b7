import { messageOf } from "../../model/errors.ts";
import { sleep } from "../../runtime/clock.ts";
import { Semaphore } from "../../runtime/semaphore.ts";
import type { Steps } from "../../runtime/steps.ts";
import { TokenBucket } from "../../runtime/token-bucket.ts";
import type { Age, Estimate, EstimatesState } from "../../scheduler/types.ts";
import type { Kernel } from "../kernel/index.ts";

const SLICE_MS = 5;
/** A large site's renewal rests so long after each slice, unless someone waits for it, so that requests go first. */
const REST_MS = 15;
/** The milliseconds of the thread that each of projections and trials on snapshots may take. */
const RATION = { perSecond: 50, most: 3000 };
/** Surveys have less: they are costly only where the backlog is long, and that changes slowly. */
const SURVEY_RATION = { perSecond: 20, most: 3000 };
/** The longest that a request waits for a better answer than the one at hand. */
export const PATIENCE_MS = 2000;
/** Estimates are not renewed while they are younger than this. A small site's are, after any change. */
const FRESH_MS = { small: 1000, large: 5000 };
/** A survey is of no use once it is this old, or once this many more jobs wait. */
const USELESS = { ageMs: 60_000, newJobs: 1000 };

type Done<Result> = IteratorReturnResult<Result> | undefined;

/** Work that is done again now and then, within its ration. */
interface Renewal {
  readonly ration: TokenBucket;
  readonly work: () => Steps;
  underWay?: Promise<void>;
  tookMs?: number;
}

/**
 * Decides when start estimates are worked out. That is only when someone asks, in slices, and for a bounded share of
 * the time however many ask. So an answer is as fresh as can be afforded, and says when it was made.
 */
export class Forecaster {
  readonly #survey: Renewal;
  readonly #projection: Renewal;
  readonly #forTrials: TokenBucket;
  /** Trials take turns, since each holds a snapshot in memory. */
  readonly #trials = new Semaphore(1);
  #isAwaited = false;
  /** How many callers wait for a renewal. */
  #waiting = 0;
  #askedAtMs = Number.NEGATIVE_INFINITY;
  #isClosed = false;

  constructor(private readonly deps: Pick<Kernel, "clock" | "log" | "scheduler">) {
    const { clock, scheduler } = deps;
    this.#survey = { ration: new TokenBucket(clock, SURVEY_RATION), work: () => scheduler.survey() };
    this.#projection = { ration: new TokenBucket(clock, RATION), work: () => scheduler.project() };
    this.#forTrials = new TokenBucket(clock, RATION);
  }

  /** Returns the estimate that is at hand. On a small site, a slice of work is mostly enough to make a new one. */
  estimate(job: string): Estimate | undefined {
    const { scheduler } = this.deps;
    if (scheduler.estimatesState().isSmall) this.#renewWhatIsDue();
    return isUseless(scheduler.estimatesState()) ? undefined : scheduler.estimate(job);
  }

  /**
   * Has the estimates renewed, if that is due. One caller at a time waits for that, if the site is small or nobody has
   * asked lately. Others go on with what is at hand.
   */
  async refresh(): Promise<void> {
    const { clock, scheduler } = this.deps;
    const nowMs = clock.now();
    const isQuiet = scheduler.estimatesState().isSmall || nowMs - this.#askedAtMs > FRESH_MS.large;
    const wasUnderWay = (this.#survey.underWay ?? this.#projection.underWay) !== undefined;
    this.#askedAtMs = nowMs;
    this.#renewWhatIsDue();
    if (this.#isAwaited) return;
    this.#isAwaited = true;
    await this.#awaitSurveyIfUseless();
    const untilMs = isQuiet ? nowMs + PATIENCE_MS : nowMs;
    await this.#awaitRenewals(untilMs);
    // What was under way may have begun before the change that the caller asks about.
    if (wasUnderWay) this.#renewWhatIsDue();
    await this.#awaitRenewals(untilMs);
    this.#isAwaited = false;
  }

  /** Like `refresh`, for a caller who cannot do without estimates. */
  async provide(): Promise<void> {
    await this.refresh();
    await this.#awaitSurveyIfUseless();
  }

  /** Answers a question thoroughly, on snapshots, if that can be afforded and is done by `untilMs`, or else quickly. */
  async answer<Result>(ask: (isThorough: boolean) => Steps<Result>, untilMs: number): Promise<Result> {
    const { clock, scheduler } = this.deps;
    const mayGoOn = (): boolean => clock.now() < untilMs && !this.#forTrials.isSpent;
    const tryIt = (): Promise<Done<Result>> => this.#inSlices(ask(true), this.#forTrials, mayGoOn);
    const thorough = mayGoOn() && scheduler.estimatesState().canBeCopied ? await this.#trials.run(tryIt) : undefined;
    return (thorough ?? (await this.#inSlices(ask(false))))?.value as Result;
  }

  close(): void {
    this.#isClosed = true;
  }

  #renewWhatIsDue(): void {
    const state = this.deps.scheduler.estimatesState();
    const isStale = ({ ageMs, hasChanged }: Age): boolean =>
      state.isSmall ? hasChanged || ageMs >= FRESH_MS.small : ageMs >= FRESH_MS.large;
    const mayAfford = ({ ration }: Renewal): boolean => !ration.isSpent;
    // Without a survey there is no answer at all, so it is renewed well before it is useless, whatever that costs.
    const isSurveyWanted = (isStale(state.survey) || isUseless(state)) && mayAfford(this.#survey);
    if (isSurveyWanted || state.survey.ageMs > USELESS.ageMs / 2) this.#renew(this.#survey);
    if (isStale(state.projection) && mayAfford(this.#projection)) this.#renew(this.#projection);
  }

  #renew(renewal: Renewal): void {
    const { clock, log, scheduler } = this.deps;
    const beganMs = clock.now();
    const restMs = (): number => (this.#waiting > 0 || scheduler.estimatesState().isSmall ? 0 : REST_MS);
    renewal.underWay ??= this.#inSlices(renewal.work(), renewal.ration, () => !this.#isClosed, restMs)
      .catch((error) => log.error({ cause: messageOf(error) }, "start estimates could not be worked out"))
      .then(() => void Object.assign(renewal, { underWay: undefined, tookMs: clock.now() - beganMs }));
  }

  async #awaitSurveyIfUseless(): Promise<void> {
    if (isUseless(this.deps.scheduler.estimatesState())) await this.#waitFor(this.#survey.underWay);
  }

  /** On a large site, there is no use in waiting for work that took longer than a caller's patience the last time. */
  async #awaitRenewals(untilMs: number): Promise<void> {
    const { clock, scheduler } = this.deps;
    const { isSmall } = scheduler.estimatesState();
    const quick = [this.#survey, this.#projection].filter(({ tookMs = 0 }) => isSmall || tookMs < PATIENCE_MS);
    const underWay = quick.flatMap((renewal) => renewal.underWay ?? []);
    if (underWay.length === 0 || untilMs <= clock.now()) return;
    const over = new AbortController();
    await this.#waitFor(Promise.race([Promise.all(underWay), sleep(clock, untilMs - clock.now(), over.signal)]));
    over.abort();
  }

  async #waitFor(renewal: Promise<unknown> | undefined): Promise<void> {
    this.#waiting++;
    await renewal;
    this.#waiting--;
  }

  /** The first slice is done before this returns. It returns undefined if the work was given up. */
  async #inSlices<Result>(
    work: Steps<Result>,
    ration?: TokenBucket,
    mayGoOn = () => true,
    restMs = () => 0,
  ): Promise<Done<Result>> {
    const { clock, scheduler } = this.deps;
    for (; mayGoOn(); await sleep(clock, restMs())) {
      const beganMs = clock.now();
      scheduler.setTime(beganMs);
      let step = work.next();
      while (!step.done && clock.now() - beganMs < (clock.sliceMs ?? SLICE_MS)) step = work.next();
      ration?.borrow(clock.now() - beganMs);
      if (step.done) return step;
    }
    return undefined;
  }
}

function isUseless({ survey, newJobs }: EstimatesState): boolean {
  return survey.ageMs > USELESS.ageMs || newJobs > USELESS.newJobs;
}
