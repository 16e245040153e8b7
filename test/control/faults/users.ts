import assert from "node:assert/strict";
import { checkJob } from "../../../src/formats/jobs/convert.ts";
import { MusterError } from "../../../src/model/errors.ts";
import { jobLifecycle } from "../../../src/model/lifecycles/job.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { ADA, job, type Rig } from "../rig.ts";
import { PENDING_TTL_MS } from "./object-api.ts";
import type { Scene } from "./scene.ts";

export type Action =
  "cancel" | "suspend" | "resume" | "scale" | "update" | "retry" | "delete" | "hold" | "release" | "change" | "trim";

/** The last request about a job, which Muster has acknowledged. */
export interface Acknowledged {
  readonly action: Action;
  /** The job as the answer gave it, or for a deletion as it was before. */
  readonly job: Job;
}

/** What people ask of Muster through its commands. No answer is waited for, so that a crash can come before it. */
export class Users {
  /** The ids of the jobs that Muster has acknowledged, and that nobody has tried to delete. */
  readonly kept = new Set<string>();
  /** By the job's id. An entry goes when another request is made, since that may take effect without an answer. */
  readonly acknowledged = new Map<string, Acknowledged>();
  /** The ids of the jobs that somebody has tried to delete. */
  readonly deleted = new Set<string>();
  readonly #latest = new Map<string, symbol>();

  constructor(
    private readonly scene: Scene,
    private readonly muster: Rig,
  ) {}

  submitJob(): void {
    const { chance } = this.scene;
    const shape = chance.pick([{}, {}, { gang: "none" }, { minReplicas: 1 }]);
    const [replicas, queue] = [chance.pick([1, 2, 3]), chance.pick(["default", "team"])];
    const gang = Object.keys(shape).length === 0 ? replicas : undefined;
    const { name } = this.scene.addWork("job", { kind: "job", queue, gang });
    const terms = { queue, retries: chance.pick([0, 3]), priority: chance.pick([0, 0, 1]), preemptOwn: true };
    const sweep = "gang" in shape && chance.oneIn(2) && { eachLine: ["a", "b", "c"].slice(0, replicas) };
    this.#submit(job(name, { replicas, cpu: chance.pick([1, 1, 2]), ...shape, ...sweep, ...terms }));
  }

  /** It is for the cluster that takes standbys. */
  submitLongArray(): void {
    const { chance } = this.scene;
    const queue = chance.pick(["default", "team"]);
    const { name } = this.scene.addWork("array", { kind: "job", queue });
    const terms = { queue, retries: chance.pick([0, 3]), parallelism: chance.pick([undefined, 2]), clusters: ["west"] };
    this.#submit(job(name, { gang: "none", replicas: 30, ...terms }));
  }

  submitObject(): void {
    const { chance } = this.scene;
    const [replicas, queue] = [chance.pick([1, 2, 3]), chance.pick(["default", "team"])];
    const gang = chance.oneIn(2) ? replicas : undefined;
    const { name } = this.scene.addWork("submitted", { kind: "submitted object", queue, gang });
    const template = {
      spec: { containers: [{ name: "pytorch", image: "img", resources: { requests: { cpu: "1" } } }] },
    };
    const spec = { pytorchReplicaSpecs: { Worker: { replicas, template } } };
    const object = { apiVersion: "kubeflow.org/v1", kind: "PyTorchJob", metadata: { name }, spec };
    const terms = { queue, pendingTtl: `${PENDING_TTL_MS / 1000}s`, ttl: chance.pick(["5s", "1h"]) };
    this.#submit({ kind: "Job", metadata: { name }, spec: { object, ...terms } }, (made) => {
      // The cancellation comes while the object may be on its way.
      if (chance.oneIn(5)) this.actOn("cancel", made);
    });
  }

  /** Looks at the list of jobs, and acts on one that the action suits. The list may be out of date by then. */
  act(action: Action): void {
    const { reads } = this.muster.control;
    this.#ask(async () => {
      const { items } = await reads.jobs(ADA, { allUsers: true, limit: 5000 });
      const suited = items.filter((each) => this.#suits(action, each));
      const objects = suited.filter(({ metadata }) => metadata.source?.name);
      const chosen = this.scene.chance.pick(objects.length > 0 && this.scene.chance.oneIn(2) ? objects : suited);
      if (chosen) await this.#perform(action, chosen);
    });
  }

  actOn(action: Action, chosen: Job): void {
    this.#ask(() => this.#perform(action, chosen));
  }

  #suits(action: Action, { metadata, spec, status: { state, held } }: Job): boolean {
    const kind = this.scene.work.get(metadata.name)?.kind;
    if (!kind || action === "delete") return kind !== undefined;
    if (action === "retry")
      return (state === "Failed" || state === "Killed") && kind !== "object" && kind !== "bare gang";
    if (action === "resume") return state === "Suspended";
    if (jobLifecycle.isFinal(state)) return false;
    if (action === "release") return held === true;
    if (action === "trim") return kind === "job" && spec.gang === "none";
    if (action === "suspend") return state !== "Suspended";
    return action === "cancel" || kind === "job";
  }

  async #perform(action: Action, chosen: Job): Promise<void> {
    const { id } = chosen.metadata;
    const request = Symbol();
    this.#latest.set(id, request);
    this.acknowledged.delete(id);
    const answer = await this.#send(action, chosen);
    this.scene.note(`a user ${action === "retry" ? "retries" : `${action}s`} a job`);
    if (this.#latest.get(id) === request) this.acknowledged.set(id, { action, job: answer });
  }

  async #send(action: Action, chosen: Job): Promise<Job> {
    const { commands } = this.muster.control;
    const { chance } = this.scene;
    const { id, name } = chosen.metadata;
    switch (action) {
      case "cancel":
        // With force, Muster gives up on pods that may still run, and no limit would hold.
        return commands.cancel(ADA, id, false);
      case "suspend":
      case "resume":
      case "hold":
      case "release":
        return commands[action](ADA, id);
      case "scale": {
        const work = this.scene.work.get(name);
        // Muster takes any size while a cluster is out of sight, and no cluster has space for three tasks of two CPUs.
        const replicas = chance.pick(Number(chosen.spec.groups[0].resources.cpu) > 1 ? [1, 2] : [1, 2, 3]);
        if (work.gang !== undefined && chosen.status.startedAt === undefined) work.gang = Math.min(work.gang, replicas);
        return commands.scaleJob(ADA, id, { replicas });
      }
      case "update": {
        const spec = { ...chosen.spec, priority: chance.pick([0, 1, 2]) };
        return commands.update(ADA, id, checkJob({ kind: "Job", metadata: { name }, spec }).manifest);
      }
      case "change": {
        const ofArray = { resources: { cpu: chance.pick(["1", "2"]) }, parallelism: chance.pick([1, 2, 3]) };
        return commands.changeJob(ADA, id, {
          priority: chance.pick([0, 1, 2]),
          ...(chosen.spec.gang === "none" && ofArray),
        });
      }
      case "trim":
        return commands.cancelTasks(ADA, id, chance.pick(["0", "1-2", "0-2"]));
      case "retry":
        this.#keep(await commands.retry(ADA, id, { fromScratch: chance.oneIn(3) }));
        return chosen;
      case "delete":
        this.kept.delete(id);
        this.deleted.add(id);
        await commands.deleteJob(ADA, id, !chance.oneIn(3));
        return chosen;
    }
  }

  #submit(written: object, then?: (made: Job) => void): void {
    const items = [{ manifest: checkJob(written).manifest, path: [] }];
    this.#ask(async () => {
      const jobs = await this.muster.control.commands.submit(ADA, { items });
      this.#keep(jobs);
      then?.(jobs[0]);
    });
  }

  #keep(jobs: readonly Job[]): void {
    for (const { metadata } of jobs) if (!this.deleted.has(metadata.id)) this.kept.add(metadata.id);
  }

  #ask(request: () => Promise<unknown>): void {
    request()
      .catch((error) => assert(error instanceof MusterError, error))
      .catch(this.scene.fail);
  }
}
