import assert from "node:assert/strict";
import { toAmounts } from "../../../src/model/resources.ts";
import { type Clock, sleep } from "../../../src/runtime/clock.ts";

export type Pick = <Item>(items: readonly Item[]) => Item;

/** What really happens to one pod, whatever Muster has been told. */
export interface Pod {
  id: string;
  /** Its name. */
  job: string;
  /** Two pods of one slot must never run at once. */
  slot: string;
  cpu: number;
  node?: string;
  startedAtMs?: number;
  end?: { atMs: number; exitCode?: number; reason?: string };
  /** Of a pod that a controller made: what it is reported with, and how that controller replaces it. */
  foreign?: { fields: object; replace(): void };
  isForgotten?: boolean;
  /** A dead server's launch arrived after its task had been given up. */
  isStray?: boolean;
}

const IDLE_DEADLINE_MS = 20_000;

/** A cluster behind a bad network. With `isShaky`, requests fail, answers are lost, and news is late. */
export class ShakyCluster {
  readonly pods = new Map<string, Pod>();
  readonly nodes: Set<string>;
  isShaky = true;
  onRun = () => {};
  #isReachable = true;
  #connection: { send(observation: object): void; isSilent: boolean; hangUp(): void } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly pick: Pick,
    readonly capacity: Map<string, number>,
  ) {
    this.nodes = new Set(capacity.keys());
  }

  get running() {
    return [...this.pods.values()].filter(({ node, end }) => node && !end);
  }

  add(pod: Pod) {
    this.pods.set(pod.id, pod);
    this.#tell(pod);
  }

  end(pod: Pod, end: object) {
    if (pod.end) return;
    pod.end = { ...end, atMs: this.clock.now() };
    this.#tell(pod);
    if (pod.end.reason) pod.foreign?.replace();
  }

  setNode(name: string, isThere: boolean) {
    this.nodes[isThere ? "add" : "delete"](name);
    this.#connection?.send(isThere ? this.#describe(name) : { type: "nodeGone", name });
    for (const pod of isThere ? [] : this.running) if (pod.node === name) this.#lose(pod);
  }

  setReachable(isReachable: boolean) {
    this.#isReachable = isReachable;
    if (!isReachable) this.#connection?.hangUp();
  }

  /** Observations are lost, and nothing says so until the idle deadline. */
  goSilent() {
    const connection = this.#connection;
    if (!connection) return;
    connection.isSilent = true;
    this.clock.after(IDLE_DEADLINE_MS, connection.hangUp);
  }

  /** The server has died. What it had sent still arrives. */
  dropConnection() {
    this.#connection = undefined;
  }

  connect() {
    const line: object[] = [];
    let listener: (observation: object) => void;
    const deliver = (observation: object) => this.#connection === connection && listener(observation);
    const connection = {
      isSilent: false,
      hangUp: () => deliver({ type: "unreachable", message: "no answer" }),
      send: (observation: object) => {
        if (connection.isSilent) return;
        line.push(observation);
        this.clock.after(this.#delay(), () => deliver(line.shift()));
      },
    };
    const request = async (act: () => void) => {
      if (this.#connection !== connection) await new Promise(() => {});
      const fate = this.isShaky ? this.pick(["done", "done", "done", "done", "refused", "answer lost"]) : "done";
      await sleep(this.clock, this.#delay());
      if (fate !== "refused") act();
      if (fate !== "done") throw new Error(fate);
    };
    return {
      register: async () => assert(this.#isReachable, "no answer"),
      watch: async (report) => {
        [listener, this.#connection] = [report, connection];
        for (const name of this.nodes) report(this.#describe(name));
        for (const pod of this.pods.values()) if (!pod.isForgotten) for (const each of newsOf(pod)) report(each);
      },
      prepare: () => request(() => {}).then(() => ({ type: "ready" })),
      start: (task) => request(() => this.#start(task)),
      // As with Kubernetes, an error means that the pod is not bound, and a Lease keeps a dead server from binding.
      bind: async (id, node) => {
        await sleep(this.clock, this.#delay());
        if (this.#connection !== connection) await new Promise(() => {});
        assert(!this.isShaky || this.pick([true, true, true, false]), "the bind failed");
        const pod = this.pods.get(id);
        if (!pod.node && !pod.end) this.#run(pod, node);
      },
      stop: ({ id, jobId }) => request(() => this.#stop(id, jobId)),
      forget: (id) => {
        const pod = this.pods.get(id);
        if (pod?.end) pod.isForgotten = true;
      },
      close: async () => {
        if (this.#connection === connection) this.#connection = undefined;
      },
    };
  }

  #start({ id, jobName: job, index, node, resources }) {
    const known = this.pods.get(id);
    // A pod that has run keeps its name. One that was never made leaves nothing to stand in the way.
    if (known && !(known.isForgotten && known.startedAtMs === undefined)) return known.end && this.#tell(known);
    const pod = { id, job, slot: `${job}/${index}`, cpu: Number(resources.get("cpu")) / 1000, isStray: !!known };
    this.pods.set(id, pod);
    if (this.isShaky && this.pick([...Array(9).fill(false), true]))
      this.end(pod, { reason: "Deferred", message: "the bind failed" });
    else this.#run(pod, node);
  }

  #run(pod: Pod, node: string) {
    Object.assign(pod, { node, startedAtMs: this.clock.now() });
    this.#tell(pod);
    if (!this.nodes.has(node)) this.#lose(pod);
    this.onRun();
  }

  #stop(id: string, job: string) {
    const pod = this.pods.get(id) ?? { id, job, slot: id, cpu: 0 };
    this.pods.set(id, pod);
    const end = () => this.end(pod, pod.foreign ? { reason: "Evicted" } : { exitCode: 0 });
    if (pod.end) this.#connection?.send(newsOf(pod).at(-1));
    else if (pod.node) this.clock.after(this.#delay(), end);
    else end();
  }

  #lose(pod: Pod) {
    this.end(pod, { reason: pod.foreign ? "Evicted" : "Lost" });
  }

  #tell(pod: Pod) {
    for (const observation of newsOf(pod)) this.#connection?.send(observation);
  }

  #describe(name: string) {
    return { type: "node", node: { name, capacity: { cpu: this.capacity.get(name) } } };
  }

  #delay() {
    return this.isShaky ? this.pick([0, 0, 0, 10, 700, 4000]) : 0;
  }
}

const NEEDS = [0, 1, 2].map((cpu) => ({ resources: toAmounts({ cpu }) }));

function newsOf({ id, cpu, node, startedAtMs, end, foreign }: Pod): object[] {
  if (foreign) {
    const state = { node, startedAtMs, end, rawStatus: end ? "Ended" : node ? "Running" : "Pending" };
    return [{ type: "pod", pod: { id, name: id, namespace: "ns", needs: NEEDS[cpu], ...foreign.fields, ...state } }];
  }
  const started = startedAtMs === undefined ? [] : [{ type: "taskStarted", taskId: id, atMs: startedAtMs }];
  return [...started, ...(end ? [{ type: "taskEnded", taskId: id, ...end }] : [])];
}
