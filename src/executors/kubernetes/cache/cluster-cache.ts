import { VOLCANO_QUEUE } from "../../../formats/dialects/queues.ts";
import { NAMESPACE_ANNOTATIONS, namespaceTermsOf } from "../../../formats/dialects/yunikorn-namespace.ts";
import { BUDGETS, type Informer, NAMESPACES, type Namespace, NODES, PODS, type Pod } from "../../../kube/index.ts";
import { queueName } from "../../../model/schemas/fields.ts";
import type { UnseenDevices } from "../../pods.ts";
import { DeviceCache } from "../devices/cache.ts";
import { DeviceHolds } from "../devices/holds.ts";
import type { NeedsContext } from "../needs/index.ts";
import { UidIndex } from "../objects/uid-index.ts";
import type { ClusterSession } from "../session.ts";
import { VolumeCache } from "../volumes/cache.ts";
import { Assessor } from "./assessor.ts";
import { Budgets } from "./budgets.ts";
import { NodeCache } from "./nodes.ts";
import { type PodView, viewOf } from "./pod-view.ts";
import { TOPICS, type TopicListener } from "./topics.ts";
import { inform, keeping, keepOfMeta } from "./watching.ts";

export interface ClusterCacheHandlers extends Pick<NeedsContext, "priorityOf"> {
  pod(view: PodView, isGone: boolean): void;
  /** Called when an object changes that needs can depend on. */
  readonly topic: TopicListener;
}

/** What the cluster holds, kept up to date by watches. */
export class ClusterCache {
  readonly nodes: NodeCache;
  readonly budgets = new Budgets();
  readonly volumes: VolumeCache;
  readonly devices: DeviceCache;
  readonly holds: DeviceHolds;
  readonly context: NeedsContext;
  readonly assessor: Assessor;
  unseenDevices: UnseenDevices | undefined;
  /** The pods whose needs depend on other objects, by UID, with the topics under which each is filed. */
  readonly #dependents = new Map<string, { readonly view: PodView; readonly topics: ReadonlySet<string> }>();
  readonly #byTopic = new UidIndex();
  #namespaces: Informer<Namespace, Namespace> | undefined;
  #pods: Informer<Pod, PodView> | undefined;

  constructor(
    private readonly session: ClusterSession,
    private readonly handlers: ClusterCacheHandlers,
  ) {
    this.volumes = new VolumeCache(session, this.#changed, (name) => this.nodes.refresh([name]));
    this.devices = new DeviceCache(session, {
      topic: this.#changed,
      isEnding: (ref) => {
        const pod = this.pod(ref);
        return pod && (pod.isTerminating || pod.progress.isFinished);
      },
      claim: (claim, isGone) => {
        this.holds.putClaim(claim, isGone);
        if (this.unseenDevices?.isCertain) this.#reviewUnseen();
      },
      inventory: ({ nodes }) => {
        // A claim's devices are held before their node offers them.
        this.holds.refresh();
        this.nodes.refresh(nodes);
        this.#reviewUnseen();
      },
    });
    this.holds = new DeviceHolds(session.report, this.devices.context);
    this.nodes = new NodeCache(session, (node) => ({
      devices: this.devices.isReadable ? this.devices.inventory.devicesOf(node) : [],
      volumeLimits: this.volumes.limitsOf(node.name),
    }));
    const { claim, volume, volumeNaming, hasFreeVolume, storageClass, defaultStorageClass, tracksRoom, refusedNodes } =
      this.volumes;
    this.context = {
      ...{ claim, volume, volumeNaming, hasFreeVolume, storageClass, defaultStorageClass, tracksRoom, refusedNodes },
      gpuResource: session.options.gpuResource,
      devices: this.devices.context,
      namespaces: () => this.#namespaces?.values() ?? [],
      priorityOf: handlers.priorityOf,
    };
    this.assessor = new Assessor(this.context);
  }

  /** Resolves once the handlers have seen everything. */
  async start(): Promise<void> {
    const { session } = this;
    const annotations = [VOLCANO_QUEUE, ...NAMESPACE_ANNOTATIONS];
    const keepOfNamespace = ({ metadata }: Namespace): Namespace => ({ metadata: keepOfMeta(metadata, annotations) });
    this.#namespaces = inform(session, NAMESPACES, keeping(keepOfNamespace, this.#namespaceChanged));
    const nodes = inform(session, NODES, { ...this.nodes.handlers, isIncremental: true });
    const informers = [this.#namespaces, inform(session, BUDGETS, this.budgets.handlers)];
    // What a pod needs follows from these, and from no node.
    await Promise.all([this.volumes.start(), this.devices.start(), ...informers.map(({ synced }) => synced)]);

    this.#pods = inform(session, PODS, {
      isIncremental: true,
      project: (pod) => this.viewOf(pod),
      created: (view) => this.#putPod(view),
      updated: (view) => this.#putPod(view),
      deleted: (view) => this.#putPod(view, true),
    });
    await Promise.all([nodes.synced, this.#pods.synced]);
    this.holds.begin();
  }

  viewOf(pod: Pod): PodView {
    return viewOf(pod, this.session, this.assessor, this.#pods?.get(pod.metadata));
  }

  /** Returns the latest view of a pod, or undefined if the watch does not show it. */
  pod({ name, namespace, uid }: Pick<PodView, "name" | "namespace" | "uid">): PodView | undefined {
    return this.#pods?.get({ name, namespace, uid });
  }

  #putPod(view: PodView, isGone = false): void {
    const { uid } = view;
    // A list is read page by page, and a claim may have changed since.
    if (!isGone) view.assessment = this.assessor.refresh(view.assessment);
    const topics = isGone || view.progress.isFinished ? undefined : view.assessment.basis?.topics;
    for (const topic of this.#dependents.get(uid)?.topics ?? [])
      if (!topics?.has(topic)) this.#byTopic.delete(topic, uid);
    for (const topic of topics ?? []) this.#byTopic.add(topic, uid);
    if (topics) this.#dependents.set(uid, { view, topics });
    else this.#dependents.delete(uid);
    // The devices of a pod that has ended are held for its claim before the pod gives them up.
    this.holds.putPod(view, isGone);
    this.handlers.pod(view, isGone);
  }

  /** Jobs that seemed too large wait while devices are missing, and are judged again when that changes. */
  #reviewUnseen(): void {
    const before = this.unseenDevices;
    this.unseenDevices = this.devices.unseen(this.holds.devices());
    if (before?.isCertain && before.message !== this.unseenDevices?.message) this.handlers.topic(TOPICS.devices);
  }

  readonly #changed: TopicListener = (topic, jobId) => {
    this.assessor.changes++;
    const views =
      topic === TOPICS.devices
        ? [...(this.#pods?.values() ?? [])].filter(({ node }) => node === undefined)
        : this.#byTopic.get(topic).flatMap((uid) => this.#dependents.get(uid)?.view ?? []);
    for (const view of views) this.#putPod(view);
    this.handlers.topic(topic, jobId);
  };

  readonly #namespaceChanged = ({ metadata }: Namespace, isGone: boolean): void => {
    const defaultQueue = queueName.safeParse(metadata.annotations?.[VOLCANO_QUEUE]).data;
    const facts = {
      labels: metadata.labels ?? {},
      defaultQueue,
      ...namespaceTermsOf(metadata, this.context.gpuResource),
    };
    this.session.report({ type: "namespace", name: metadata.name, facts: isGone ? undefined : facts });
    this.#changed(TOPICS.namespaces);
  };
}
