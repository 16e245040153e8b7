import type { Control } from "../control/index.ts";
import { formatDuration } from "../model/duration.ts";
import { MusterError, unlessNotFound } from "../model/errors.ts";
import type { JobManifest } from "../model/schemas/job.ts";
import { validateManifest } from "../model/schemas/manifest.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import { seeded } from "../simulator/random.ts";
import { HABITS, type Habit, LAST_HOURS, type Recipe } from "./site.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
/** Nobody submits a job to a queue in which this many of its size wait. */
const MOST_WAITING = 3;
const FAILURE_RATE = 0.08;

/** Submits jobs as the demo's teams, until the signal aborts. `arrivalMs` is when the visitor comes. */
export class Teams {
  constructor(
    private readonly control: Control,
    private readonly clock: Clock,
    private readonly arrivalMs: number,
    private readonly signal: AbortSignal,
  ) {}

  async work(): Promise<void> {
    await Promise.all([...HABITS.map((habit, at) => this.#keep(habit, seeded(at + 1))), this.#stageLastHours()]);
  }

  async #keep({ user, everyMinutes, steps, restMinutes }: Habit, random: () => number): Promise<void> {
    let pauseMs = random() * 20 * MINUTE_MS;
    for (let serial = 1; await this.#pause(pauseMs); serial++) {
      const isResting =
        restMinutes !== undefined && Math.abs(this.arrivalMs - this.clock.now()) < restMinutes * MINUTE_MS;
      if (!isResting && !steps.some((step) => this.#isCrowded(step)))
        await this.#submit(
          user,
          steps.map((_, at) => jobOf(steps, at, serial, random)),
        );
      const busyness = 0.75 + 0.25 * Math.cos((2 * Math.PI * (this.clock.now() - this.arrivalMs)) / DAY_MS);
      pauseMs = ((0.4 + 1.2 * random()) * everyMinutes * MINUTE_MS) / busyness;
    }
  }

  #isCrowded({ queue, replicas, gpu }: Recipe): boolean {
    try {
      return gpu > 0 && Number(this.control.reads.queue(queue).status.pending.gpu) >= MOST_WAITING * replicas * gpu;
    } catch (error) {
      // The visitor may have deleted the queue.
      return unlessNotFound(error) ?? false;
    }
  }

  async #stageLastHours(): Promise<void> {
    for (const [at, { minutesAgo, user, recipe }] of LAST_HOURS.entries()) {
      if (!(await this.#pause(this.arrivalMs - minutesAgo * MINUTE_MS - this.clock.now()))) return;
      await this.#submit(user, [jobOf([recipe], 0, at + 1, () => 0.95)]);
    }
  }

  async #pause(ms: number): Promise<boolean> {
    await sleep(this.clock, Math.round(ms), this.signal);
    return !this.signal.aborted;
  }

  async #submit(user: string, jobs: readonly JobManifest[]): Promise<void> {
    const items = jobs.map((job) => ({ manifest: validateManifest(job, "Job"), path: [] }));
    await this.control.commands.submit(actorOf(user), { items }).catch((error: unknown) => {
      // The visitor may have closed or deleted the queue.
      if (!(error instanceof MusterError)) throw error;
    });
  }
}

function actorOf(user: string) {
  return { user, isAdmin: true, onOwnMachine: false };
}

function jobOf(steps: readonly Recipe[], at: number, serial: number, random: () => number): JobManifest {
  const { name, queue, replicas, minReplicas, gpu, minutes, spec } = steps[at] as Recipe;
  const before = steps[at - 1];
  const fails = random() < FAILURE_RATE;
  const seconds = Math.round(minutes * 60 * (fails ? 0.05 + 0.3 * random() : 0.65 + 0.33 * random()));
  const group = {
    name: "worker",
    replicas,
    minReplicas,
    image: `registry.example/${queue.split(".")[0]}:2.1`,
    command: ["python", `${name.replaceAll("-", "_")}.py`],
    env: { SIMULATED_RUNTIME: `${seconds}s`, SIMULATED_EXIT: fails ? "1" : "0" },
    resources: { ...(gpu > 0 && { gpu }), cpu: 12 * (gpu || 2), memory: `${80 * (gpu || 1)}Gi` },
  };
  return {
    metadata: { name: `${name}-${serial}`, labels: { project: name } },
    spec: {
      queue,
      timeLimit: formatDuration(minutes * MINUTE_MS),
      after: before && [`${before.name}-${serial}`],
      groups: [group],
      ...spec,
    },
  };
}
