import type { Plan } from "../future/earliest.ts";
import { firstOwnTicket } from "../queues/fair-share.ts";
import type { Line, Ticket } from "../queues/line.ts";
import type { Queue } from "../queues/queue.ts";
import { jobOf, type RunningJob } from "../running.ts";
import { CREDIT, type State } from "../state.ts";
import type { Eviction } from "../types.ts";
import { Rights } from "./rights.ts";
import { VictimSearch } from "./search.ts";
import type { Victim } from "./victims.ts";

/** How many of a queue's first jobs, of different sizes, may look for victims. */
const DEPTH = 4;
/** A search that looked at fewer runs than this is repeated after any change. A dearer one must wait its turn. */
const CHEAP = 300;
const FEW_RUNS = 1000;
const MS_PER_RUN = 20;
/** Mins and priorities can form a ring, each job displacing the next. One that keeps losing what it took stops taking. */
const MOST_REVERSALS = 2;

/** Decides when a blocked job looks for victims, and carries out what it finds. */
export class Preemptor {
  readonly evictions: Eviction[] = [];
  wakeAtMs: number | undefined;
  /** Runs looked at. */
  cost = 0;

  constructor(private readonly state: State) {}

  /** Blocked tickets that may have a right to some room, the most deserving queue first. */
  *candidates(): Generator<Ticket> {
    const { waitingRoom, reservations, running } = this.state;
    if (running.runs.size === 0 || !this.#hasCredit()) return;
    for (const [ticket, { preempts }] of [...reservations.byTicket]) if (!preempts) yield ticket;
    const queues = [...waitingRoom.queues.values()].filter((queue) => queue.waiting.size > 0);
    for (const queue of queues.sort(
      (a, b) => a.standing.guarantee - b.standing.guarantee || a.standing.share - b.standing.share,
    )) {
      if (!this.#mayHaveRights(queue)) continue;
      if (!this.#hasCredit()) return;
      const seen = new Set<Line>();
      const search = { epoch: 0, accepts: (line: Line) => !seen.has(line) && line.gates.some(({ pool }) => pool.open) };
      for (let ticket = firstOwnTicket(queue, search, waitingRoom.order); ticket && seen.size < DEPTH; ) {
        seen.add(ticket.line);
        yield ticket;
        ticket = firstOwnTicket(queue, search, waitingRoom.order);
      }
    }
  }

  /** On true the ticket has a reservation that gives way to none, and the victims for it are in `evictions`. */
  attempt(ticket: Ticket): boolean {
    const { state } = this;
    const { line } = ticket;
    if (ticket.terms.neverPreempts) return false;
    if (!this.#mayHaveRights(line.account.queue, ticket.terms.priority) || !this.#hasCredit() || !this.#isDue(ticket))
      return false;
    if ((state.running.reversals.get(jobOf(ticket.terms)) ?? 0) >= MOST_REVERSALS) return false;
    let [cost, maturesAtMs] = [0, Number.POSITIVE_INFINITY];
    for (const { ask, pool } of line.gates) {
      if (!pool.open || line.account.queue.excessWhenIdle(ask.total)) continue;
      if (line.conditions.isStart && line.account.limits.some((meter) => meter.isOutOfJobs)) continue;
      const rights = new Rights(state, ticket, ask.room);
      const isGuaranteed = rights.isGuaranteed;
      const search = new VictimSearch(state, ticket, pool, ask, rights);
      const found = search.run();
      cost += search.victims.cost;
      maturesAtMs = Math.min(maturesAtMs, search.victims.maturesAtMs ?? maturesAtMs);
      if (!found || !(isGuaranteed || found.victims.some(({ cause }) => cause))) continue;
      this.#pay(cost);
      this.#evict(ticket, found.plan, found.victims);
      ticket.retry = { version: state.version, atVersion: 0, atMs: 0, maturesAtMs: Number.POSITIVE_INFINITY };
      return true;
    }
    this.#pay(cost);
    const isCheap = cost < CHEAP;
    const atMs = Math.min(state.nowMs + (isCheap ? 0 : cost * MS_PER_RUN), maturesAtMs);
    ticket.retry = { version: state.version, atVersion: state.version + (isCheap ? 0 : 100 * cost), atMs, maturesAtMs };
    this.#wakeAt(maturesAtMs);
    return false;
  }

  #hasCredit(): boolean {
    const { searchCredit, nowMs } = this.state;
    if (searchCredit <= 0) this.#wakeAt(nowMs + Math.ceil((CREDIT.most - searchCredit) / CREDIT.perMs));
    return searchCredit > 0;
  }

  #pay(cost: number): void {
    this.cost += cost;
    if (this.state.running.runs.size > FEW_RUNS) this.state.searchCredit -= cost;
  }

  #isDue({ retry }: Ticket): boolean {
    const { version, nowMs } = this.state;
    if (!retry || nowMs >= retry.maturesAtMs) return true;
    const hasChanged = version !== retry.version;
    if (hasChanged && (version >= retry.atVersion || nowMs >= retry.atMs)) return true;
    this.#wakeAt(hasChanged ? retry.atMs : retry.maturesAtMs);
    return false;
  }

  /** A quick no, for the many queues that could displace nobody. */
  #mayHaveRights(queue: Queue, priority?: number): boolean {
    if (queue.path.some(({ standing }) => standing.guarantee < 1)) return true;
    if ((queue.policy.preemption ?? "all") !== "all") return false;
    if (this.state.running.stretched.size > 0) return true;
    let highest = priority ?? Number.NEGATIVE_INFINITY;
    if (priority === undefined)
      for (const { lines } of queue.waiting) highest = Math.max(highest, lines[0]?.first?.priority ?? highest);
    for (const running of queue.priorities.keys()) if (running < highest) return true;
    return false;
  }

  #evict(ticket: Ticket, plan: Plan, victims: readonly Victim[]): void {
    const { state } = this;
    const byJob = new Map<RunningJob, Victim[]>();
    for (const victim of victims) if (victim.cause) byJob.set(victim.job, [...(byJob.get(victim.job) ?? []), victim]);
    const { reversals } = state.running;
    const by = jobOf(ticket.terms);
    if (byJob.size > 0 && !reversals.has(by)) reversals.set(by, 0);
    for (const [job, ofJob] of byJob) {
      const before = reversals.get(job.id);
      if (before !== undefined) reversals.set(job.id, before + 1);
      const runs = [...new Set(ofJob.flatMap((victim) => victim.runs))];
      for (const run of runs) {
        state.running.markLeaving(run, state.nowMs);
        state.touch(run.node);
      }
      const whole = ofJob.some(({ kind }) => kind === "gang");
      const cause = ofJob[0]?.cause ?? "priority";
      this.evictions.push({ job: job.id, holds: runs.map(({ hold }) => hold), whole, by, cause });
    }
    state.reservations.reserve(ticket, plan, true);
  }

  #wakeAt(atMs: number): void {
    if (atMs < (this.wakeAtMs ?? Number.POSITIVE_INFINITY)) this.wakeAtMs = atMs;
  }
}
