import assert from "node:assert/strict";
import { MusterError } from "../../../src/model/errors.ts";
import { jobLifecycle } from "../../../src/model/lifecycles/job.ts";
import { validateManifest } from "../../../src/model/schemas/manifest.ts";
import { seeded } from "../../../src/simulator/random.ts";
import { ADA, job, Rig } from "../rig.ts";
import { type Pick, ShakyCluster } from "./shaky-cluster.ts";

const NODES = { east: { e0: 2, e1: 3 }, west: { w0: 4 } };
const TEAM_MAX = 5;
const STEPS = 70;

interface Work {
  readonly queue: string;
  /** How many must run together, or not at all. */
  readonly gang?: number;
}

/** One seed's run of the real control loop. Its checks look at what really runs, and not at what Muster believes. */
export class Trial {
  readonly #muster = new Rig();
  readonly #pick: Pick;
  readonly #clusters: ShakyCluster[] = [];
  /** By the job's name. */
  readonly #work = new Map<string, Work>();
  readonly #acknowledged = new Set<string>();
  /** Controllers whose gang has yet to succeed. */
  readonly #owners = new Set<string>();
  #isDatabaseShaky = false;
  #pods = 0;
  #breach: unknown;

  constructor(seed: number) {
    const random = seeded(seed);
    this.#pick = (items) => items[Math.floor(random() * items.length)];
  }

  async run() {
    try {
      await this.#setUp();
      const moves = this.#moves();
      for (let step = 0; step < STEPS; step++) {
        await this.#pick(moves)();
        await this.#pass(this.#pick([0, 0, 100, 2000, 9000]));
      }
      await this.#calm();
      this.#checkGangsAreWhole();
      await this.#drain();
    } finally {
      await this.#muster.database.destroy();
    }
  }

  async #setUp() {
    const muster = this.#muster;
    muster.aroundCommit = async (write) => {
      const fate = this.#isDatabaseShaky ? this.#pick(["done", "refused", "answer lost"]) : "done";
      if (fate !== "refused") await write();
      if (fate !== "done") throw new Error(fate);
    };
    await muster.restart();
    for (const [name, nodes] of Object.entries(NODES)) {
      const cluster = new ShakyCluster(muster.clock, this.#pick, new Map(Object.entries(nodes)));
      cluster.onRun = () => this.#checkLimits();
      this.#clusters.push(cluster);
      muster.clusters.set(name, cluster);
      await muster.addCluster(name, []);
    }
    await muster.queue("team", { min: { cpu: 3 }, max: { cpu: TEAM_MAX } });
  }

  #moves() {
    const pick = this.#pick;
    const any = () => pick(this.#clusters);
    const work = [
      () => this.#submit(),
      () => this.#submit(),
      () => this.#startController(any()),
      () => this.#endOne(any(), { exitCode: 0 }),
      () => this.#endOne(any(), { exitCode: 0 }),
      () => this.#endOne(any(), pick([{ exitCode: 1 }, { reason: "Evicted" }])),
      () => this.#ask((commands) => commands.cancel(ADA, pick([...this.#acknowledged]) ?? "none", false)),
    ];
    const faults = [
      () => this.#crash(),
      () => this.#crash(),
      () => any().goSilent(),
      () => any().setReachable(pick([true, true, false])),
      (cluster = any()) => cluster.setNode(pick([...cluster.capacity.keys()]), pick([true, true, false])),
      () => (this.#isDatabaseShaky = pick([true, false, false])),
    ];
    return [...work, ...work, ...faults];
  }

  #submit() {
    const pick = this.#pick;
    const name = `job${this.#work.size}`;
    const shape = pick([{}, {}, { gang: "none" }, { minReplicas: 1 }]);
    const fields = { replicas: pick([1, 2, 3]), cpu: pick([1, 1, 2]), queue: pick(["default", "team"]), ...shape };
    this.#work.set(name, { queue: fields.queue, gang: Object.keys(shape).length === 0 ? fields.replicas : undefined });
    const manifest = validateManifest(
      job(name, { ...fields, retries: pick([0, 3]), priority: pick([0, 0, 1]), preemptOwn: true }),
      "Job",
    );
    this.#ask(async (commands) => {
      const [made] = await commands.submit(ADA, { items: [{ manifest, path: [] }] });
      this.#acknowledged.add(made.metadata.id);
    });
  }

  /** It keeps a gang of pods going until all of them succeed together. */
  #startController(cluster: ShakyCluster) {
    const [name, size, queue] = [`owner${this.#work.size}`, this.#pick([1, 2, 3]), this.#pick(["default", "team"])];
    this.#work.set(name, { queue, gang: size });
    this.#owners.add(name);
    const fields = {
      workload: { key: name, name, kind: "Set", ownerId: name, queue, priority: 0 },
      gang: { name, size },
    };
    const make = (slot: string) => {
      const replace = () => this.#muster.clock.after(500, () => make(slot));
      cluster.add({ id: `pod${++this.#pods}`, job: name, slot, cpu: 1, foreign: { fields, replace } });
    };
    for (let at = 0; at < size; at++) make(`${name}/${at}`);
  }

  #endOne(cluster: ShakyCluster, end: { exitCode?: number }, pod = this.#pick(cluster.running)) {
    if (!pod || pod.isStray) return;
    if (!pod.foreign) return cluster.end(pod, end);
    if (end.exitCode !== 0) return cluster.end(pod, { reason: "Evicted" });
    const gang = cluster.running.filter((other) => other.job === pod.job);
    if (gang.length < this.#work.get(pod.job).gang) return;
    for (const each of gang) cluster.end(each, end);
    this.#owners.delete(pod.job);
  }

  /** The answer is not waited for, so that a crash can come before it. */
  #ask(command: (commands) => Promise<unknown>) {
    command(this.#muster.control.commands).catch((error) => assert(error instanceof MusterError, error));
  }

  /** Between any two turns of the event loop: before a commit, or after it and before its effects. */
  async #crash() {
    this.#submit();
    for (let turns = this.#pick([0, 1, 2, 3]); turns > 0; turns--) await new Promise(setImmediate);
    for (const cluster of this.#clusters) cluster.dropConnection();
    this.#isDatabaseShaky = false;
    await this.#muster.restart();
  }

  async #pass(ms: number) {
    await this.#muster.clock.advance(ms);
    if (this.#breach) throw this.#breach;
  }

  async #calm() {
    this.#isDatabaseShaky = false;
    for (const cluster of this.#clusters) {
      cluster.isShaky = false;
      cluster.setReachable(true);
      for (const node of cluster.capacity.keys()) cluster.setNode(node, true);
    }
    await this.#pass(240_000);
  }

  async #drain() {
    const { reads } = this.#muster.control;
    const jobs = async () => (await reads.jobs(ADA, { allUsers: true, limit: 5000 })).items;
    const isBusy = () => this.#muster.control.liveJobs + this.#owners.size > 0;
    for (let round = 0; round < 200 && isBusy(); round++) {
      for (const cluster of this.#clusters)
        for (const pod of cluster.running) this.#endOne(cluster, { exitCode: 0 }, pod);
      await this.#pass(20_000);
    }
    const all = await jobs();
    const left = all.filter(({ status }) => !jobLifecycle.isFinal(status.state));
    assert.deepEqual(
      left.map(({ metadata, status }) => [metadata.name, status]),
      [],
      "work did not drain",
    );
    assert.deepEqual([[...this.#owners], this.#running], [[], []], "pods did not drain");
    assert.deepEqual([this.#muster.used(), this.#muster.used("team")], [{}, {}], "room is still held");
    const stored = new Set(all.map(({ metadata }) => metadata.id));
    for (const id of this.#acknowledged) assert(stored.has(id), `${id} was acknowledged, and is lost`);
    for (const { metadata, spec, status } of all) {
      if (status.state !== "Completed" || metadata.source) continue;
      const ran = this.#succeeded(metadata.name).size;
      assert(
        ran >= (spec.groups[0].minReplicas ?? spec.groups[0].replicas),
        `${metadata.name} completed with ${ran} tasks`,
      );
    }
  }

  get #running() {
    return this.#clusters.flatMap(({ running }) => running);
  }

  #succeeded(name: string) {
    const pods = this.#clusters.flatMap(({ pods }) => [...pods.values()]);
    return new Set(
      pods.flatMap(({ job, node, end, slot }) => (job === name && node && end?.exitCode === 0 ? [slot] : [])),
    );
  }

  /** Whenever a pod starts. It runs inside a request, whose errors Muster would only try again. */
  #checkLimits() {
    const running = this.#running.filter(({ isStray }) => !isStray);
    const cpuOf = (pods) => pods.reduce((sum, { cpu }) => sum + cpu, 0);
    const ids = this.#clusters.flatMap(({ pods }) => [...pods.values()].flatMap(({ id, node }) => (node ? [id] : [])));
    try {
      assert.equal(new Set(ids).size, ids.length, "an attempt ran on two clusters");
      assert.equal(new Set(running.map(({ slot }) => slot)).size, running.length, "a task runs twice at once");
      assert(
        cpuOf(running.filter(({ job }) => this.#work.get(job).queue === "team")) <= TEAM_MAX,
        "team is over its max",
      );
      for (const [node, cpu] of this.#clusters.flatMap(({ capacity }) => [...capacity])) {
        assert(cpuOf(running.filter((pod) => pod.node === node)) <= cpu, `${node} is overfilled`);
      }
    } catch (error) {
      this.#breach ??= error;
    }
  }

  #checkGangsAreWhole() {
    for (const [name, { gang }] of this.#work) {
      const running = this.#running.filter(({ job }) => job === name).map(({ slot }) => slot);
      if (gang === undefined || running.length === 0) continue;
      assert.equal(new Set([...running, ...this.#succeeded(name)]).size, gang, `the gang of ${name} stays partial`);
    }
  }
}
