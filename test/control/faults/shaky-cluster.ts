import assert from "node:assert/strict";
import type { TaskLaunch } from "../../../src/executors/contract.ts";
import { toAmounts } from "../../../src/model/resources.ts";
import { SimulatedLines } from "../simulated-lines.ts";
import { Connection, Network } from "./connection.ts";
import type { Scene } from "./scene.ts";

/** What really happens to one pod, whatever Muster has been told. */
export interface Pod {
  readonly id: string;
  /** The name of its work. */
  readonly job: string;
  /** Two pods of one slot must never run at once. */
  readonly slot: string;
  readonly cpu: number;
  node?: string;
  startedAtMs?: number;
  end?: { atMs: number; exitCode?: number; reason?: string };
  /** A pod that an operator made is reported with these fields, and its operator is told when it starts or ends. */
  readonly operated?: { readonly fields: object; changed(): void };
  /** A swarm's member has a list of items, which may be empty. */
  readonly items?: readonly string[];
  isForgotten?: boolean;
  wasStopped?: boolean;
  /** A dead server's launch arrived after its task had been given up. */
  readonly isStray?: boolean;
}

/** The resources that a pod of another scheduler takes. */
export interface ForeignAllocation {
  readonly id: string;
  readonly node: string;
  readonly cpu: number;
  /** Muster has known of it since then, whenever it was connected. */
  reportedAtMs?: number;
}

/** A part of a cluster that keeps objects of its own, and adds to the executor what Muster needs for them. */
export interface Extension {
  /** Gives the observations that a new watch starts with. */
  list?(): object[];
  executorFor(connection: Connection): object;
}

/** What a pod needs, by its number of CPUs. */
export const NEEDS = [0, 1, 2].map((cpu) => ({ resources: toAmounts({ cpu }) }));

/** The nodes and pods of a cluster, and the executor through which Muster reaches them over a bad network. */
export class ShakyCluster {
  readonly network: Network;
  readonly pods = new Map<string, Pod>();
  readonly foreign = new Set<ForeignAllocation>();
  readonly nodes: Set<string>;
  readonly extensions: Extension[] = [];
  readonly #lines = new SimulatedLines();
  onRun = (_pod: Pod) => {};

  constructor(
    private readonly scene: Scene,
    readonly name: string,
    readonly capacity: ReadonlyMap<string, number>,
  ) {
    this.network = new Network(scene);
    this.nodes = new Set(capacity.keys());
  }

  get running(): Pod[] {
    return [...this.pods.values()].filter(({ node, end }) => node && !end);
  }

  /** The CPUs of a node that nothing takes. Another scheduler may race with Muster, and overfill a node. */
  freeOn(node: string): number {
    const here = [...this.running, ...this.foreign].filter((each) => each.node === node);
    return Math.max(this.capacity.get(node) - cpuOf(here), 0);
  }

  add(pod: Pod): void {
    this.pods.set(pod.id, pod);
    this.#tell(pod);
  }

  end(pod: Pod, end: object): void {
    if (pod.end) return;
    pod.end = { ...end, atMs: this.scene.clock.now() };
    const next = this.network.current && this.#lines.after(pod.id, pod.end.exitCode === 0 && !pod.wasStopped);
    if (next) this.#takeOver(next, pod);
    else this.#tell(pod);
    pod.operated?.changed();
  }

  /** A pod that has a node takes a while to end. */
  delete(pod: Pod): void {
    const end = () => this.end(pod, pod.operated ? { reason: "Evicted" } : { exitCode: 0 });
    if (pod.node) this.scene.clock.after(this.network.delay(), end);
    else end();
  }

  /** Another scheduler places a pod where there is space, and knows nothing of what Muster has planned there. */
  addForeign(node: string): void {
    if (!this.nodes.has(node) || this.freeOn(node) === 0) return;
    const allocation: ForeignAllocation = { id: this.scene.newId("foreign"), node, cpu: 1 };
    this.foreign.add(allocation);
    this.network.send(describeForeign(allocation));
    this.network.current?.deliver(() => this.#markReported(allocation));
  }

  removeForeign(allocation: ForeignAllocation): void {
    if (this.foreign.delete(allocation)) this.network.send({ type: "foreignAllocationGone", id: allocation.id });
  }

  setNode(name: string, isThere: boolean): void {
    this.nodes[isThere ? "add" : "delete"](name);
    this.network.send(isThere ? this.#describe(name) : { type: "nodeGone", name });
    if (isThere) return;
    for (const pod of this.running) if (pod.node === name) this.#lose(pod);
    for (const allocation of this.foreign) if (allocation.node === name) this.removeForeign(allocation);
  }

  connect() {
    const connection = new Connection(this.network);
    const executor = {
      register: async () => assert(this.network.isReachable, "no answer"),
      watch: async (report) => {
        connection.open(report);
        this.#lines.recallAll();
        for (const observation of this.#list()) report(observation);
        for (const allocation of this.foreign) this.#markReported(allocation);
      },
      prepare: () => connection.request(() => ({ type: "ready" })),
      start: (task) => connection.request(() => this.#start(task)),
      standbys: this.capacity.size === 1 ? this.#standbysOn(connection) : undefined,
      bind: (id, node) =>
        connection.fencedRequest(() => {
          const pod = this.pods.get(id);
          if (!pod.node && !pod.end) this.#run(pod, node);
        }),
      stop: ({ id, jobId }) => connection.request(() => this.#stop(id, jobId)),
      hostSwarm: ({ name, size }) =>
        connection.request(() => ({ addresses: Array.from({ length: size }, (_, index) => `${name}-${index}`) })),
      forget: (id) => {
        const pod = this.pods.get(id);
        if (pod?.end) pod.isForgotten = true;
      },
      close: async () => connection.close(),
    };
    return Object.assign(executor, ...this.extensions.map((extension) => extension.executorFor(connection)));
  }

  #list(): object[] {
    return [
      ...[...this.nodes].map((name) => this.#describe(name)),
      ...[...this.foreign].map(describeForeign),
      ...this.extensions.flatMap((extension) => extension.list?.() ?? []),
      ...[...this.pods.values()].flatMap((pod) => (pod.isForgotten ? [] : newsOf(pod))),
    ];
  }

  #standbysOn(connection: Connection) {
    const whileOpen = (act: () => void) => connection.request(() => connection.isOpen && act());
    return {
      add: (tasks) => whileOpen(() => this.#lines.add(tasks)),
      recall: async (jobId) => {
        await whileOpen(() => this.#lines.recall(jobId));
        await connection.caughtUp();
        this.scene.note("standbys are recalled");
      },
    };
  }

  #takeOver(task: TaskLaunch, ended: Pod): void {
    const pod = { ...podOf(task), node: task.node, startedAtMs: this.scene.clock.now() };
    assert(!this.pods.has(pod.id), `${pod.id} was started twice`);
    this.pods.set(pod.id, pod);
    this.scene.note("a standby takes over");
    this.network.send({ ...newsOf(pod)[0], inPlaceOf: ended.id }, newsOf(ended).at(-1));
    this.onRun(pod);
  }

  #start(task: TaskLaunch): void {
    const { id, node } = task;
    this.#lines.remove(task);
    const known = this.pods.get(id);
    // A pod that has run keeps its name. One that was never made leaves nothing to stand in the way.
    if (known && !(known.isForgotten && known.startedAtMs === undefined)) return known.end && this.#tell(known);
    const pod = { ...podOf(task), isStray: !!known };
    this.pods.set(id, pod);
    if (this.network.fails(10)) this.end(pod, { reason: "Deferred", message: "the bind failed" });
    else this.#run(pod, node);
  }

  #run(pod: Pod, node: string): void {
    Object.assign(pod, { node, startedAtMs: this.scene.clock.now() });
    this.#tell(pod);
    if (!this.nodes.has(node)) return this.#lose(pod);
    pod.operated?.changed();
    this.onRun(pod);
  }

  #stop(id: string, job: string): void {
    const pod = this.pods.get(id) ?? { id, job, slot: id, cpu: 0 };
    this.pods.set(id, Object.assign(pod, { wasStopped: true }));
    this.#lines.remove({ id, jobId: job });
    if (pod.end) this.network.send(newsOf(pod).at(-1));
    else this.delete(pod);
  }

  #lose(pod: Pod): void {
    this.end(pod, { reason: pod.operated ? "Evicted" : "Lost" });
  }

  #markReported(allocation: ForeignAllocation): void {
    allocation.reportedAtMs ??= this.scene.clock.now();
  }

  #tell(pod: Pod): void {
    for (const observation of newsOf(pod)) this.network.send(observation);
  }

  #describe(name: string): object {
    return { type: "node", node: { name, capacity: { cpu: this.capacity.get(name) } } };
  }
}

export function cpuOf(pods: readonly { readonly cpu: number }[]): number {
  return pods.reduce((sum, { cpu }) => sum + cpu, 0);
}

function podOf({ id, jobName, swarm, member, index, resources }: TaskLaunch): Pod {
  const job = swarm?.name ?? jobName;
  return {
    id,
    job,
    slot: `${job}/${index}`,
    cpu: Number(resources.get("cpu")) / 1000,
    items: member?.assignment.items,
  };
}

function describeForeign({ id, node, cpu }: ForeignAllocation): object {
  return { type: "foreignAllocation", id, node, needs: NEEDS[cpu] };
}

function newsOf({ id, cpu, node, startedAtMs, end, operated, items }: Pod): object[] {
  if (operated) {
    const state = { node, startedAtMs, end, rawStatus: end ? "Ended" : node ? "Running" : "Pending" };
    return [{ type: "pod", pod: { id, name: id, needs: NEEDS[cpu], ...operated.fields, ...state } }];
  }
  const started = startedAtMs === undefined ? [] : [{ type: "taskStarted", taskId: id, atMs: startedAtMs }];
  if (end) return [...started, { type: "taskEnded", taskId: id, ...end }];
  return items && node ? [...started, { type: "taskReady", taskId: id, isReady: true }] : started;
}
