import { onTestFinished } from "vitest";
import { Control } from "../../src/control/control.ts";
import type { JobLimits } from "../../src/control/index.ts";
import type { Meters } from "../../src/control/kernel/meters.ts";
import type { TaskEnd } from "../../src/executors/contract.ts";
import { ExecutorRegistry } from "../../src/executors/registry.ts";
import { validateManifest } from "../../src/model/schemas/manifest.ts";
import type { Clock } from "../../src/runtime/clock.ts";
import { copyDatabase } from "../../src/store/copy.ts";
import { markRestored } from "../../src/store/restore.ts";
import { openSqlite } from "../../src/store/sqlite.ts";
import { Store } from "../../src/store/store.ts";
import { Traffic } from "../store/traffic.ts";
import { SimulatedCluster } from "./simulated-cluster.ts";
import { VirtualClock } from "./virtual-clock.ts";

export const ADA = { user: "ada", isAdmin: true, onOwnMachine: true };

const quiet = () => {};
const KEY = Buffer.alloc(32, 7);

/** The real control loop, scheduler and store, on simulated time and clusters. */
export class Rig {
  readonly clock = new VirtualClock();
  readonly clusters = new Map<string, SimulatedCluster>();
  database = openSqlite(":memory:");
  readonly keyring = { current: () => ({ id: "only", key: KEY }), get: () => KEY };
  control!: Control;
  capabilities = ["processes", "images", "volumes", "podTemplates", "swarms", "exec", "signals", "silence"];
  retentionMs?: number;
  auditRetentionMs?: number;
  meters?: Meters;
  jobLimits?: JobLimits;
  /** With 0, long work pauses after every step. */
  sliceMs?: number;
  /** Stands between each try at a commit and the database. */
  aroundCommit = (write: () => Promise<void>) => write();
  #life = { isOver: false };
  #ids = 0;

  get cluster() {
    return [...this.clusters.values()][0];
  }

  /** A server that was running stops dead, with whatever it had not stored. */
  async restart() {
    this.#life.isOver = true;
    const life = { isOver: false };
    this.#life = life;
    const clock: Clock = {
      now: () => this.clock.now(),
      sliceMs: this.sliceMs,
      after: (ms, callback) => this.clock.after(ms, () => life.isOver || callback()),
    };
    const kind = {
      name: "simulated",
      capabilities: this.capabilities,
      secretOptions: ["password"],
      parseOptions: (options) => options,
      create: ({ cluster }) => this.clusters.get(cluster).connect(),
    };
    const store = await Store.open(this.database);
    const prepare = store.prepare.bind(store);
    // A server that stopped dead in a transaction would keep the one connection for good, so writing never pauses.
    store.prepare = (changes) => this.aroundCommit.bind(this, prepare(changes, this.clock));
    this.control = await Control.start({
      store,
      keyring: this.keyring,
      executors: new ExecutorRegistry([kind]),
      clock,
      log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
      dataDir: () => "",
      firstClusters: [],
      retentionMs: this.retentionMs,
      auditRetentionMs: this.auditRetentionMs,
      meters: this.meters,
      jobLimits: this.jobLimits,
      newJobId: () => `j${++this.#ids}`,
    });
    await this.clock.advance();
  }

  /** Makes a backup, and gives the way to restore it and start a server on that. */
  async backup() {
    const backup = openSqlite(":memory:");
    onTestFinished(() => backup.destroy());
    await this.clock.advance(2000);
    await copyDatabase(this.database, backup);
    return async () => {
      const restored = openSqlite(":memory:");
      onTestFinished(() => restored.destroy());
      await copyDatabase(backup, restored, {
        finish: async (copy) => void (await markRestored(copy, this.clock.now())),
      });
      this.database = restored;
      await this.restart();
    };
  }

  /** With a node for each number of CPUs. */
  async addCluster(name: string, cpus: number[]) {
    const nodes = cpus.map((cpu, at) => ({ name: `${name}-${at}`, capacity: { cpu } }));
    if (!this.clusters.has(name)) this.clusters.set(name, new SimulatedCluster(this.clock, nodes));
    await this.apply({ kind: "Cluster", metadata: { name }, spec: { executor: "simulated", openToUsers: true } });
    return this.clusters.get(name);
  }

  async apply(...manifests: object[]) {
    const items = manifests.map((each, at) => ({ manifest: validateManifest(each), path: ["items", at] }));
    return this.settled(this.control.commands.apply(ADA, { items }));
  }

  queue(name: string, spec: object = {}) {
    return this.apply({ kind: "Queue", metadata: { name }, spec });
  }

  async submitAll(manifests: object[], actor = ADA) {
    const items = manifests.map((each, at) => ({ manifest: validateManifest(each, "Job"), path: ["items", at] }));
    return this.settled(this.control.commands.submit(actor, { items }));
  }

  async submit(name: string, fields: JobFields = {}) {
    return (await this.submitAll([job(name, fields)]))[0];
  }

  act(action: "cancel" | "suspend" | "resume" | "retry" | "kill" | "deleteJob", name: string, argument?) {
    return this.settled(this.control.commands[action](ADA, name, action === "kill" ? { task: argument } : argument));
  }

  async status(name: string) {
    return (await this.control.reads.job(ADA, name)).status;
  }

  async states(...names: string[]) {
    return Promise.all(names.map(async (name) => (await this.status(name)).state));
  }

  /** Each attempt of each task, as "main-0#1 Killed Suspended". */
  async tasks(name: string) {
    const { items } = await this.control.reads.tasks(ADA, { job: name, limit: 5000 });
    return items.map(({ metadata, status: { attempt, state, reason = "" } }) =>
      `${metadata.name}#${attempt} ${state} ${reason}`.trim(),
    );
  }

  async history(name: string) {
    const { items } = await this.control.reads.events(ADA, { job: name, kind: "Job", limit: 5000 });
    return items.reverse().map(({ event }) => event);
  }

  used(queue = "default") {
    return this.control.reads.queue(queue).status.used;
  }

  running(name: string) {
    return [...this.clusters.values()].flatMap(({ running }) => running).filter(({ jobName }) => jobName === name);
  }

  node(name: string) {
    return this.control.reads.node(name).status;
  }

  /** Ends a job's running tasks, or those of some indexes. */
  async finish(name: string, end: TaskEnd = { exitCode: 0 }, indexes?: number[]) {
    for (const cluster of this.clusters.values()) {
      for (const { id, jobName, index } of cluster.running) {
        if (jobName === name && (indexes?.includes(index) ?? true)) cluster.end(id, end);
      }
    }
    await this.clock.advance();
  }

  async settled<Result>(work: Promise<Result>) {
    const result = await work;
    await this.clock.advance();
    return result;
  }
}

type JobFields = { replicas?: number; minReplicas?: number; cpu?: number | string; group?: object } & Record<
  string,
  unknown
>;

export function job(name: string, { replicas = 1, minReplicas, cpu = 1, group, ...spec }: JobFields = {}) {
  const groups = [{ replicas, minReplicas, command: ["work"], resources: { cpu }, ...group }];
  return { kind: "Job", metadata: { name }, spec: { groups, ...spec } };
}

/** With one cluster, `east`, that has a node for each number of CPUs. */
export async function rig(...cpus: number[]) {
  const made = new Rig();
  await made.restart();
  const { database } = made;
  onTestFinished(() => database.destroy());
  await made.addCluster("east", cpus);
  return made;
}

/** A rig whose reads of the database are recorded. */
export async function countedRig(...cpus: number[]) {
  const [muster, traffic] = [await rig(...cpus), new Traffic()];
  muster.database = muster.database.withPlugin(traffic);
  await muster.restart();
  return { muster, traffic };
}
