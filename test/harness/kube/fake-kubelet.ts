import {
  type ContainerState,
  hasStatus,
  Informer,
  type KubeClient,
  type KubeNode,
  type KubeTaint,
  NODES,
  PODS,
  type Pod,
  type PodStatus,
  type Ref,
  type ResourceList,
  type Strings,
} from "../../../src/kube/index.ts";
import { sleep, systemClock } from "../../../src/runtime/clock.ts";
import type { ControlPlane } from "./control-plane.ts";

export interface FakeNodeOptions {
  /** Added to 8 cpu, 32Gi of memory and 110 pods. */
  readonly resources?: ResourceList;
  readonly labels?: Strings;
  readonly taints?: KubeTaint[];
  readonly unschedulable?: boolean;
  readonly ready?: boolean;
}

export interface Ending {
  readonly exitCode?: number;
  /** Such as OOMKilled. */
  readonly reason?: string;
  readonly message?: string;
}

/** A Node with nothing behind it. Pods can be bound to it, and then stay Pending. */
export function createFakeNode(client: KubeClient, name: string, options: FakeNodeOptions = {}): Promise<KubeNode> {
  const { resources, labels, taints, unschedulable, ready = true } = options;
  const capacity = { cpu: "8", memory: "32Gi", pods: "110", ...resources };
  return client.create(NODES, {
    metadata: { name, labels: { "kubernetes.io/hostname": name, ...labels } },
    spec: { taints, unschedulable },
    status: { capacity, allocatable: capacity, conditions: [{ type: "Ready", status: ready ? "True" : "False" }] },
  });
}

/** Plays the kubelet of the nodes that it adds: it writes their pods' status and finishes their deletion. */
export class FakeKubelet {
  /** What becomes of a pod once it is bound. With "wait", nothing until the test says. */
  onBind: "run" | "succeed" | "wait" = "run";
  /** Every pod that was ever bound to one of the nodes, as it was then, by UID. */
  readonly bound = new Map<string, Pod>();
  readonly #nodes = new Set<string>();
  /** The last write to each pod. Those to one pod are made in order. */
  readonly #writes = new Map<string, Promise<unknown>>();
  readonly #pods: Informer<Pod, Pod>;
  readonly #stopping = new AbortController();
  #holdingDeletions = false;

  private constructor(private readonly client: KubeClient) {
    const notice = (pod: Pod): void => this.#notice(pod);
    this.#pods = new Informer(client, PODS, {
      fieldSelector: "spec.nodeName!=",
      project: (pod) => pod,
      created: notice,
      updated: notice,
      deleted: ({ metadata }) => this.#writes.delete(metadata.uid),
      backoff: { firstMs: 50, longestMs: 500 },
      logger: console,
    });
  }

  static async start(plane: ControlPlane): Promise<FakeKubelet> {
    const kubelet = new FakeKubelet(await plane.connect());
    plane.onStop(() => kubelet.stop());
    await kubelet.#pods.synced;
    return kubelet;
  }

  async addNode(name: string, options?: FakeNodeOptions): Promise<KubeNode> {
    this.#nodes.add(name);
    const node = await createFakeNode(this.client, name, options);
    this.#noticeAll();
    return node;
  }

  async setNodeReady(name: string, ready: boolean): Promise<void> {
    const conditions = [{ type: "Ready", status: ready ? "True" : "False" }];
    await this.client.patch(NODES, { name }, { status: { conditions } }, { type: "strategic", subresource: "status" });
  }

  /** While held, a deleted pod stays Terminating. */
  holdDeletions(hold: boolean): void {
    this.#holdingDeletions = hold;
    this.#noticeAll();
  }

  run(pod: Ref): Promise<Pod> {
    return this.#report(pod, "Running", running());
  }

  succeed(pod: Ref): Promise<Pod> {
    return this.#report(pod, "Succeeded", terminated({ exitCode: 0, reason: "Completed" }));
  }

  fail(pod: Ref, ending: Ending = {}): Promise<Pod> {
    return this.#report(pod, "Failed", terminated(ending));
  }

  /** Leaves its containers waiting, for a reason such as ImagePullBackOff. */
  stall(pod: Ref, reason: string, message: string): Promise<Pod> {
    return this.#report(pod, "Pending", { waiting: { reason, message } });
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#pods.stop();
    this.client.close();
  }

  #noticeAll(): void {
    for (const pod of this.#pods.values()) this.#notice(pod);
  }

  #notice(pod: Pod): void {
    const { metadata, spec, status } = pod;
    if (!this.#nodes.has(spec.nodeName ?? "")) return;
    const isNew = !this.bound.has(metadata.uid);
    if (isNew) this.bound.set(metadata.uid, pod);
    if (metadata.deletionTimestamp) {
      if (!this.#holdingDeletions && metadata.deletionGracePeriodSeconds) this.#persist(pod, () => this.#remove(pod));
    } else if (isNew && status?.phase === "Pending" && this.onBind !== "wait") {
      const ended = terminated({ exitCode: 0, reason: "Completed" });
      const next = this.onBind === "run" ? statusOf(pod, "Running", running()) : statusOf(pod, "Succeeded", ended);
      // A test may have seen the bind first, and have written to the pod already.
      if (!this.#writes.has(metadata.uid)) this.#persist(pod, () => this.#write(pod, next));
    }
  }

  /** As a real kubelet does, it reports the containers as killed before it lets the pod go. */
  async #remove({ metadata }: Pod): Promise<void> {
    const pod = await this.client.find(PODS, metadata);
    if (!pod) return;
    if (pod.status?.phase !== "Succeeded" && pod.status?.phase !== "Failed") {
      await this.#write(pod, statusOf(pod, "Failed", terminated({ exitCode: 143 })));
    }
    await this.client.delete(PODS, metadata, { gracePeriodSeconds: 0 });
  }

  async #report(ref: Ref, phase: PodStatus["phase"], state: ContainerState): Promise<Pod> {
    const pod = await this.client.find(PODS, ref);
    if (!pod) throw new Error(`there is no pod ${ref.name}`);
    if (!this.#nodes.has(pod.spec.nodeName ?? "")) throw new Error(`pod ${ref.name} is not bound to a fake node`);
    return this.#inTurn(pod, () => this.#write(pod, statusOf(pod, phase, state)));
  }

  #write({ metadata }: Pod, status: object): Promise<Pod> {
    return this.client.patch(PODS, metadata, { status }, { type: "strategic", subresource: "status" });
  }

  #inTurn<T>({ metadata }: Pod, work: () => Promise<T>): Promise<T> {
    const done = (this.#writes.get(metadata.uid) ?? Promise.resolve()).then(work, work);
    this.#writes.set(metadata.uid, done);
    return done;
  }

  /** Keeps trying while the API server is down. Any other failure, unless the pod has gone, fails the test run. */
  #persist(pod: Pod, work: () => Promise<unknown>): void {
    const { signal } = this.#stopping;
    void this.#inTurn(pod, async () => {
      while (!signal.aborted) {
        try {
          return await work();
        } catch (error) {
          if (hasStatus(error, 0, 429, 500, 503, 504)) await sleep(systemClock, 100, signal);
          else if (await this.client.find(PODS, pod.metadata).catch(() => undefined)) throw error;
          else return;
        }
      }
    });
  }
}

function running(): ContainerState {
  return { running: { startedAt: new Date().toISOString() } };
}

function terminated({ exitCode = 1, reason = "Error", message }: Ending): ContainerState {
  const now = new Date().toISOString();
  return { terminated: { exitCode, reason, message, startedAt: now, finishedAt: now } };
}

function statusOf({ spec, status }: Pod, phase: PodStatus["phase"], state: ContainerState): PodStatus {
  const ready = phase === "Running";
  return {
    phase,
    startTime: status?.startTime ?? new Date().toISOString(),
    conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
    containerStatuses: spec.containers.map(({ name, image = "" }) => ({
      name,
      image,
      imageID: "",
      ready,
      restartCount: 0,
      state,
    })),
  };
}
