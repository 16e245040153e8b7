import { onTestFinished } from "vitest";
import type { Executor, Observation, TaskLaunch } from "../../../src/executors/contract.ts";
import { MusterError } from "../../../src/model/errors.ts";
import { ADA, Rig } from "../rig.ts";
import { SimulatedCluster } from "../simulated-cluster.ts";

interface Worker {
  task: TaskLaunch;
  isReady: boolean;
  version: number;
  items: string[];
  peers: string[];
}

/** A cluster whose members work on what they are told, for as long as they run. It notes every breach of ownership. */
export class Workers extends SimulatedCluster {
  readonly breaches: string[] = [];
  /** Whether a member passes its probe as it starts. */
  passes = (_task: TaskLaunch) => true;
  readonly #workers = new Map<string, Worker>();
  readonly #fences = new Map<string, { version: number; task: string }>();
  #tell: ((observation: Observation) => void) | undefined;

  /** Those that run, by index. */
  get members() {
    return this.running.flatMap(({ id }) => this.#workers.get(id) ?? []).sort((a, b) => a.task.index - b.task.index);
  }

  member(index: number) {
    return this.members.find(({ task }) => task.index === index);
  }

  take(worker: Worker, { version, items, peers }) {
    if (version === worker.version) return;
    Object.assign(worker, { version, items, peers });
    const others = this.members.filter((each) => each !== worker);
    const holders = new Map(others.flatMap((other) => other.items.map((item) => [item, other])));
    for (const item of items) {
      const other = holders.get(item);
      if (other) this.breaches.push(`${item} is held by ${worker.task.id} and by ${other.task.id}`);
      const fence = this.#fences.get(item);
      if (fence && fence.task !== worker.task.id && fence.version >= version) {
        this.breaches.push(`${item} went from version ${fence.version} to ${version}`);
      }
      this.#fences.set(item, { version, task: worker.task.id });
    }
  }

  setReady(worker: Worker, isReady: boolean) {
    worker.isReady = isReady;
    this.#tell?.({ type: "taskReady", taskId: worker.task.id, isReady });
  }

  changeNode(name: string, change: object) {
    const at = this.nodes.findIndex((node) => node.name === name);
    this.nodes[at] = { ...this.nodes[at], ...change };
    this.#tell?.({ type: "node", node: this.nodes[at] });
  }

  override connect(): Executor {
    const executor = super.connect();
    return {
      ...executor,
      hostSwarm: async ({ name, size, ports }) => ({
        addresses: Array.from({ length: size }, (_, index) => `${name}-${index}.sim`),
        service: ports.length > 0 ? `${name}.sim` : undefined,
      }),
      watch: async (report) => {
        await executor.watch(report);
        this.#tell = report;
        for (const worker of this.members) this.setReady(worker, worker.isReady);
      },
      start: async (task) => {
        await executor.start(task);
        if (!task.member || this.#workers.has(task.id) || this.runs.get(task.id).end) return;
        const worker = { task, isReady: false, version: 0, items: [], peers: [] };
        this.#workers.set(task.id, worker);
        this.take(worker, task.member.assignment);
        this.setReady(worker, !task.swarm.ready || this.passes(task));
      },
    };
  }
}

export const cameras = (count: number) => Array.from({ length: count }, (_, at) => `cam-${at}`);

export function swarm({ name = "cameras", template = {}, ...spec }: Record<string, unknown> = {}) {
  return { kind: "Swarm", metadata: { name }, spec: { template: { command: ["v1"], ...template }, ...spec } };
}

export class SwarmRig extends Rig {
  get workers() {
    return this.cluster as Workers;
  }

  async swarm(name = "cameras") {
    return (await this.settled(this.control.reads.swarm(ADA, name))).status;
  }

  /** How many items each running member works on. */
  get loads() {
    return this.workers.members.map(({ items }) => items.length);
  }

  scale(replicas: number) {
    return this.settled(this.control.commands.scaleSwarm(ADA, "cameras", replicas));
  }

  /** A live member asks for its assignment, and acts on it. */
  async hear(worker: Worker) {
    const token = worker.task.env.MUSTER_MEMBER_TOKEN;
    this.workers.take(worker, await this.control.assignments.watch(token, 0, AbortSignal.abort()));
  }

  answer(worker: Worker) {
    return this.settled(this.control.assignments.acknowledge(worker.task.env.MUSTER_MEMBER_TOKEN, worker.version));
  }

  /** Live members hear and answer, until there is no more news. */
  async converse(speaks = (_worker: Worker) => true) {
    for (let news = true; news; ) {
      news = false;
      for (const worker of this.workers.members.filter((each) => each.task.member.isLive && speaks(each))) {
        const before = worker.version;
        await this.hear(worker)
          .then(() => this.answer(worker))
          .catch(unlessRefused);
        news ||= worker.version !== before;
      }
    }
  }

  /** Lets time pass, with live members answering all along. */
  async live(seconds: number) {
    for (let second = 0; second < seconds; second++) {
      await this.converse();
      await this.clock.advance(1000);
    }
    await this.converse();
  }
}

export function unlessRefused(error: unknown) {
  if (!(error instanceof MusterError)) throw error;
}

/** With one cluster, `east`, that has a node for each number of CPUs. */
export async function swarmRig(...cpus: number[]) {
  const made = new SwarmRig();
  await made.restart();
  onTestFinished(() => made.database.destroy());
  const nodes = cpus.map((cpu, at) => ({ name: `east-${at}`, capacity: { cpu } }));
  made.clusters.set("east", new Workers(made.clock, nodes));
  await made.addCluster("east", cpus);
  return made;
}
