// What must hold once the faults have stopped and Muster has had time to catch up.
import assert from "node:assert/strict";
import { jobLifecycle } from "../../../src/model/lifecycles/job.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { ADA, type Rig } from "../rig.ts";
import { type Declaration, hasFinished } from "./declared-objects.ts";
import type { Scene } from "./scene.ts";
import type { Pod } from "./shaky-cluster.ts";
import type { Site } from "./site.ts";
import type { Users } from "./users.ts";

const isLive = ({ status }: Job) => !jobLifecycle.isFinal(status.state);

export class Outcomes {
  constructor(
    private readonly scene: Scene,
    private readonly muster: Rig,
    private readonly sites: readonly Site[],
    private readonly users: Users,
  ) {}

  async jobs(): Promise<Job[]> {
    return (await this.muster.control.reads.jobs(ADA, { allUsers: true, limit: 5000 })).items;
  }

  /** Checks that what runs is what was asked for, while there is still work. */
  checkSettled(jobs: readonly Job[]): void {
    this.#checkGangsAreWhole();
    this.#checkPodsHaveJobs(jobs);
    this.#checkRequestsTookEffect(jobs);
    for (const site of this.sites) {
      this.#checkObjects(site, jobs);
      for (const declaration of site.declared.all) this.#checkDeclared(declaration, jobs);
    }
  }

  /** With nothing else running, each swarm has exactly its members, and they share all of its items. */
  checkSwarms(): void {
    for (const { name, spec } of this.sites.flatMap(({ declared }) =>
      declared.present.filter(({ kind }) => kind === "Swarm"),
    )) {
      const members = this.#runningOf(name);
      this.scene.note("a swarm's size is checked");
      assert.equal(members.length, spec.replicas, `${name} has ${members.length} of ${spec.replicas} members`);
      const items = members.flatMap((member) => member.items).sort();
      if (spec.replicas > 0) assert.deepEqual(items, spec.items, `the members of ${name} do not have its items`);
    }
  }

  async checkDrained(jobs: readonly Job[]): Promise<void> {
    const left = jobs.filter(isLive).map(({ metadata, status }) => [metadata.name, status]);
    assert.deepEqual(left, [], `work did not drain: ${JSON.stringify(left)}`);
    const objects = this.sites.flatMap(({ operator }) => operator.active.map(({ work }) => work.name));
    const pods = this.#pods.filter(({ end }) => !end).map(({ id }) => id);
    assert.deepEqual([...objects, ...pods], [], `${[...objects, ...pods]} did not drain`);
    const { items } = await this.muster.control.reads.queues(ADA, { limit: 99 });
    const queues = items.map(({ metadata, status }) => [metadata.name, status.used]);
    assert.deepEqual(Object.fromEntries(queues), { default: {}, team: {} }, "a queue or an allocation is left over");
    const stored = new Set(jobs.map(({ metadata }) => metadata.id));
    for (const id of this.users.kept) assert(stored.has(id), `${id} was acknowledged, and is lost`);
    for (const job of jobs) if (job.status.state === "Completed") this.#checkCompleted(job);
  }

  get #pods(): Pod[] {
    return this.sites.flatMap(({ cluster }) => [...cluster.pods.values()]);
  }

  #runningOf(name: string): Pod[] {
    return this.#pods.filter(({ job, node, end }) => job === name && node && !end);
  }

  #succeededSlots(name: string): string[] {
    return this.#pods.flatMap(({ job, node, end, slot }) => (job === name && node && end?.exitCode === 0 ? slot : []));
  }

  #checkCompleted({ metadata: { name, source }, spec }: Job): void {
    const ran = new Set(this.#succeededSlots(name)).size;
    const [{ replicas, minReplicas = replicas } = {}] = spec.groups;
    assert(ran >= (source ? 1 : minReplicas), `${name} completed with ${ran} tasks`);
  }

  #checkGangsAreWhole(): void {
    for (const { name, gang = 0 } of this.scene.work.values()) {
      const running = this.#runningOf(name).map(({ slot }) => slot);
      const size = new Set([...running, ...this.#succeededSlots(name)]).size;
      assert(running.length === 0 || size >= gang, `the gang of ${name} stays partial`);
    }
  }

  #checkPodsHaveJobs(jobs: readonly Job[]): void {
    for (const { name, kind } of this.scene.work.values()) {
      if (kind === "declared swarm") continue;
      const running = this.#runningOf(name);
      const active = jobs.filter(
        (job) => job.metadata.name === name && isLive(job) && job.status.state !== "Suspended",
      );
      const bound = active.reduce((sum, { status }) => sum + (status.tasks.Bound ?? 0), 0);
      assert.equal(running.length, bound, `${name} has ${running.length} pods running, and Muster shows ${bound}`);
      if (kind !== "job" && kind !== "declared job") continue;
      assert(running.length <= (active[0]?.spec.groups[0].replicas ?? 0), `${name} runs more tasks than it asks for`);
    }
  }

  #checkRequestsTookEffect(jobs: readonly Job[]): void {
    const objects = this.sites.flatMap(({ operator }) => operator.objects);
    for (const [id, { action, job: answer }] of this.users.acknowledged) {
      const job = jobs.find(({ metadata }) => metadata.id === id);
      const { name } = answer.metadata;
      const lost = `the ${action} of ${name} (${id}) was acknowledged, and it is ${job?.status.state}`;
      assert(job ? action !== "delete" : this.users.deleted.has(id), lost);
      if (!job) continue;
      const own = objects.filter(({ work }) => work.name === name);
      if (action === "cancel") assert(!isLive(job), lost);
      if (action === "scale") assert.equal(job.spec.groups[0].replicas, answer.spec.groups[0].replicas, lost);
      if (action === "update") assert.equal(job.spec.priority, answer.spec.priority, lost);
      if (action === "change") assert.equal(JSON.stringify(job.spec), JSON.stringify(answer.spec), lost);
      if (action === "hold" || action === "release")
        assert(!isLive(job) || !job.status.held === (action === "release"), lost);
      if ((action === "suspend" || action === "resume") && isLive(job) && !own.some((each) => each.wasOverruled)) {
        assert.equal(job.status.state === "Suspended", action === "suspend", lost);
      }
    }
  }

  /** Each object that is not over has one job, which is suspended if the object is. */
  #checkObjects({ cluster, operator }: Site, jobs: readonly Job[]): void {
    const jobsOf = (name: string) =>
      jobs.filter(
        (job) => isLive(job) && job.metadata.source?.name === name && job.metadata.source.cluster === cluster.name,
      );
    for (const name of new Set(operator.objects.map(({ work }) => work.name))) {
      if (this.scene.work.get(name).kind === "bare gang") continue;
      const objects = operator.active.filter(({ work }) => work.name === name);
      // A dead server's stop may reach an object that has a new job by then, which rightly shows it as suspended.
      const isLeftSuspended = (each) =>
        each.work.name === name && each.wasStoppedLate && each.isStopped && !each.isGone;
      const isShown = jobsOf(name).some(({ status }) => status.state === "Suspended");
      if (isShown) objects.push(...operator.objects.filter(isLeftSuspended));
      // The mark of a preemption outlasts it if someone else has had a say.
      const awaitsTurn = (each) => each.isPreempted && !(isShown && (each.wasOverruled || each.wasSteered));
      const expected = objects.map((each) => (each.isSuspended && !awaitsTurn(each) ? "suspended" : "active")).sort();
      const shown = jobsOf(name)
        .map(({ status }) => (status.state === "Suspended" ? "suspended" : "active"))
        .sort();
      assert.deepEqual(shown, expected, `the objects called ${name} are [${expected}], and their jobs are [${shown}]`);
    }
  }

  #checkDeclared(declaration: Declaration, jobs: readonly Job[]): void {
    const { kind, name, spec, generation, standing, made, isGone } = declaration;
    const own = jobs.filter(({ metadata }) => metadata.name === name && !metadata.retryOf);
    assert(new Set([...made, ...own.map(({ metadata }) => metadata.id)]).size <= 1, `${name} was made twice`);
    if (isGone && kind === "Swarm") assert.deepEqual(this.#runningOf(name), [], `${name} outlives its object`);
    if (isGone) return assert(!own.some(isLive), `${name} outlives its object`);

    assert.equal(standing?.generation, generation, `the last edit of ${name} has no answer`);
    const { view, refusal } = standing;
    assert(view || refusal || hasFinished(declaration), `nothing was made of ${name}`);
    if (kind !== "Job") assert.equal(refusal, undefined, `${name} stays refused: ${refusal?.message}`);
    if (kind === "Queue") assert.equal(Number(this.muster.control.reads.queue(name).spec.max.cpu), spec.max.cpu);
    if (kind !== "Job" || own.length === 0) return;
    const [job] = own;
    assert.equal(view?.status.state, job.status.state, `the status of ${name} is out of date`);
    if (refusal) return;
    const terms = ({ priority = 0, groups }) => [priority, groups[0].replicas];
    assert.deepEqual(terms(job.spec), terms(spec), `${name} is not as its object says`);
  }
}
