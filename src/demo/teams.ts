import type { Control } from "../control/index.ts";
import { formatDuration } from "../model/duration.ts";
import { MusterError, unlessNotFound } from "../model/errors.ts";
import type { JobManifest } from "../model/schemas/job.ts";
import { jobChange } from "../model/schemas/job-change.ts";
import { validateManifest } from "../model/schemas/manifest.ts";
import { validate } from "../model/schemas/validate.ts";
import { type Clock, sleep } from "../runtime/clock.ts";
import { seeded } from "../simulator/random.ts";
import { EXHIBITS } from "./exhibits.ts";
import { HABITS, type Habit, type Recipe } from "./site.ts";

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
    await Promise.all([...HABITS.map((habit, at) => this.#keep(habit, seeded(at + 1))), this.#stageExhibits()]);
  }

  async #keep({ user, everyMinutes, steps, restMinutes }: Habit, random: () => number): Promise<void> {
    let pauseMs = random() * 20 * MINUTE_MS;
    for (let serial = 1; await this.#pause(pauseMs); serial++) {
      const isResting =
        restMinutes !== undefined && Math.abs(this.arrivalMs - this.clock.now()) < restMinutes * MINUTE_MS;
      if (!isResting && !steps.some((step) => this.#isCrowded(step)))
        await this.#submit(user, chainOf(steps, serial, random));
      const busyness = 0.75 + 0.25 * Math.cos((2 * Math.PI * (this.clock.now() - this.arrivalMs)) / DAY_MS);
      pauseMs = ((0.4 + 1.2 * random()) * everyMinutes * MINUTE_MS) / busyness;
    }
  }

  #isCrowded({ queue, replicas = 1, gpu }: Recipe): boolean {
    try {
      return gpu > 0 && Number(this.control.reads.queue(queue).status.pending.gpu) >= MOST_WAITING * replicas * gpu;
    } catch (error) {
      // The visitor may have deleted the queue.
      return unlessNotFound(error) ?? false;
    }
  }

  async #stageExhibits(): Promise<void> {
    for (const { minutesAgo, user, ...job } of EXHIBITS) {
      if (!(await this.#pause(this.arrivalMs - minutesAgo * MINUTE_MS - this.clock.now()))) return;
      if ("retryWith" in job)
        await this.control.commands.retry(actorOf(user), job.name, { change: validate(jobChange, job.retryWith) });
      else await this.#submit(user, [jobOf(job, () => 0.95)]);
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

/** Each job has the number of its submission after its name, and waits for the one before it. */
function chainOf(steps: readonly Recipe[], serial: number, random: () => number): JobManifest[] {
  return steps.map((step, at) => {
    const before = steps[at - 1];
    const spec = { after: before && [`${before.name}-${serial}`], ...step.spec };
    return jobOf({ ...step, name: `${step.name}-${serial}`, spec }, random);
  });
}

function jobOf(recipe: Recipe, random: () => number): JobManifest {
  const { name, queue, replicas, minReplicas, gpu, minutes, flags = [], env, spec } = recipe;
  const project = name.replace(/-\d+$/, "");
  const fails = random() < FAILURE_RATE;
  const seconds = Math.round(minutes * 60 * (fails ? 0.05 + 0.3 * random() : 0.65 + 0.33 * random()));
  const group = {
    name: "worker",
    replicas,
    minReplicas,
    image: `registry.example/${queue.split(".")[0]}:2.1`,
    command: ["python", `${project.replaceAll("-", "_")}.py`, ...flags],
    env: { SIMULATED_RUNTIME: `${seconds}s`, SIMULATED_EXIT: fails ? "1" : "0", ...env },
    resources: { ...(gpu > 0 && { gpu }), cpu: 12 * (gpu || 2), memory: `${80 * (gpu || 1)}Gi` },
  };
  return {
    metadata: { name, labels: { project } },
    spec: { queue, timeLimit: formatDuration(minutes * MINUTE_MS), groups: [group], ...spec },
  };
}
