import { isDeepStrictEqual } from "node:util";
import { VOLCANO_QUEUE } from "../../../formats/dialects/queues.ts";
import { NAMESPACE_ANNOTATIONS, namespaceTermsOf } from "../../../formats/dialects/yunikorn-namespace.ts";
import {
  BUDGETS,
  CLAIMS,
  Informer,
  type InformerOptions,
  type Kind,
  type KubeObject,
  NAMESPACES,
  type Namespace,
  NODES,
  type ObjectMeta,
  type PersistentVolume,
  type PersistentVolumeClaim,
  PODS,
  type Pod,
  STORAGE_CLASSES,
  type StorageClass,
  VOLUMES,
} from "../../../kube/index.ts";
import { queueName } from "../../../model/schemas/fields.ts";
import { type NeedsContext, SELECTED_NODE } from "../needs/index.ts";
import type { ClusterSession } from "../session.ts";
import { Assessor, TOPICS } from "./assessor.ts";
import { Budgets } from "./budgets.ts";
import { NodeCache } from "./nodes.ts";
import { type PodView, viewOf } from "./pod-view.ts";

export interface ClusterCacheHandlers {
  pod(view: PodView, isGone: boolean): void;
  /** Called when an object changes that needs can depend on. `jobId` is given if the object was made for a job. */
  topic(topic: string, jobId?: string): void;
}

const DEFAULT_CLASS = ["", "beta."].map((stage) => `storageclass.${stage}kubernetes.io/is-default-class`);
const USED_ANNOTATIONS = [
  SELECTED_NODE,
  "volume.beta.kubernetes.io/storage-class",
  ...DEFAULT_CLASS,
  VOLCANO_QUEUE,
  ...NAMESPACE_ANNOTATIONS,
];

/** What the cluster holds, kept up to date by watches. */
export class ClusterCache {
  readonly nodes: NodeCache;
  readonly budgets = new Budgets();
  readonly context: NeedsContext;
  readonly assessor: Assessor;
  /** The pods whose needs depend on other objects. */
  readonly #dependents = new Map<string, PodView>();
  #claims: Informer<PersistentVolumeClaim, PersistentVolumeClaim> | undefined;
  #volumes: Informer<PersistentVolume, PersistentVolume> | undefined;
  #classes: Informer<StorageClass, StorageClass> | undefined;
  #namespaces: Informer<Namespace, Namespace> | undefined;
  #pods: Informer<Pod, PodView> | undefined;

  constructor(
    private readonly session: ClusterSession,
    private readonly handlers: ClusterCacheHandlers,
  ) {
    this.nodes = new NodeCache(session);
    this.context = {
      gpuResource: session.options.gpuResource,
      claim: (namespace, name) => this.#claims?.get({ namespace, name }),
      volume: (name) => this.#volumes?.get({ name }),
      storageClass: (name) => this.#classes?.get({ name }),
      namespaces: () => this.#namespaces?.values() ?? [],
    };
    this.assessor = new Assessor(this.context);
  }

  /** Resolves once the handlers have seen everything. */
  async start(): Promise<void> {
    const claims = this.#follow(CLAIMS, ({ namespace = "", name }) => TOPICS.claim(namespace, name), keepOfClaim);
    const volumes = this.#follow(VOLUMES, ({ name }) => TOPICS.volume(name), keepOfVolume);
    const classes = this.#follow(STORAGE_CLASSES, () => TOPICS.storageClasses, keepOfClass);
    const namespaces = this.#follow(
      NAMESPACES,
      () => TOPICS.namespaces,
      ({ metadata }) => ({ metadata: keepOfMeta(metadata) }),
      ({ metadata }, isGone) => {
        const defaultQueue = queueName.safeParse(metadata.annotations?.[VOLCANO_QUEUE]).data;
        const facts = {
          labels: metadata.labels ?? {},
          defaultQueue,
          ...namespaceTermsOf(metadata, this.context.gpuResource),
        };
        this.session.report({ type: "namespace", name: metadata.name, facts: isGone ? undefined : facts });
      },
    );
    [this.#claims, this.#volumes, this.#classes, this.#namespaces] = [claims, volumes, classes, namespaces];
    const nodes = this.#inform(NODES, this.nodes.handlers);
    const budgets = this.#inform(BUDGETS, this.budgets.handlers);
    await Promise.all([claims, volumes, classes, namespaces, nodes, budgets].map(({ synced }) => synced));

    this.#pods = this.#inform(PODS, {
      project: (pod) => this.viewOf(pod),
      created: (view) => this.#putPod(view),
      updated: (view) => this.#putPod(view),
      deleted: (view) => {
        this.#dependents.delete(view.uid);
        this.handlers.pod(view, true);
      },
    });
    await this.#pods.synced;
  }

  viewOf(pod: Pod): PodView {
    return viewOf(pod, this.session, this.assessor, this.#pods?.get(pod.metadata));
  }

  /** Returns the class that admission gives a claim that names none: the newest that is marked as the default. */
  defaultStorageClass(): string | undefined {
    return [...(this.#classes?.values() ?? [])]
      .map(({ metadata }) => metadata)
      .filter(({ annotations }) => DEFAULT_CLASS.some((key) => annotations?.[key] === "true"))
      .sort((a, b) => b.creationTimestamp.localeCompare(a.creationTimestamp) || a.name.localeCompare(b.name))[0]?.name;
  }

  #putPod(view: PodView): void {
    // A list is read page by page, and a claim may have changed since.
    view.assessment = this.assessor.refresh(view.assessment);
    if (view.assessment.basis && !view.progress.isFinished) this.#dependents.set(view.uid, view);
    else this.#dependents.delete(view.uid);
    this.handlers.pod(view, false);
  }

  #follow<T extends KubeObject>(
    kind: Kind<T>,
    topicOf: (metadata: ObjectMeta) => string,
    project: (object: T) => T,
    report?: (object: T, isGone: boolean) => void,
  ): Informer<T, T> {
    const changed = (object: T, isGone = false): void => {
      const { metadata } = object;
      report?.(object, isGone);
      const topic = topicOf(metadata);
      for (const view of this.#dependents.values()) if (view.assessment.basis?.topics.has(topic)) this.#putPod(view);
      this.handlers.topic(topic, kind.namespaced ? this.session.marks.jobOf(metadata) : undefined);
    };
    const updated = (object: T, before: T): void => {
      if (!isDeepStrictEqual(object, before)) changed(object);
    };
    return this.#inform(kind, {
      project,
      created: (object) => changed(object),
      updated,
      deleted: (object) => changed(object, true),
    });
  }

  /** Starts an informer, which stops when the client is closed. */
  #inform<T extends KubeObject, View>(
    kind: Kind<T>,
    options: Omit<InformerOptions<T, View>, "logger">,
  ): Informer<T, View> {
    const { client, log, report } = this.session;
    return new Informer(client, kind, {
      ...options,
      logger: log,
      healthChanged: (health) => {
        if (health.state !== "unreachable") return;
        report({ type: "unreachable", message: `cannot watch ${kind.plural}: ${health.cause.message}` });
      },
    });
  }
}

/** Keeps the metadata that needs and queues depend on. The version is dropped, so that an irrelevant change compares as equal. */
function keepOfMeta(metadata: ObjectMeta): ObjectMeta {
  const { name, namespace, uid, creationTimestamp, deletionTimestamp, labels, ownerReferences } = metadata;
  const used = Object.entries(metadata.annotations ?? {}).filter(([key]) => USED_ANNOTATIONS.includes(key));
  const kept = { name, namespace, uid, creationTimestamp, deletionTimestamp, labels, ownerReferences };
  return { ...kept, annotations: Object.fromEntries(used), resourceVersion: "" };
}

function keepOfClaim({ metadata, spec, status }: PersistentVolumeClaim): PersistentVolumeClaim {
  const { accessModes, storageClassName, volumeName } = spec;
  return {
    metadata: keepOfMeta(metadata),
    spec: { accessModes, storageClassName, volumeName },
    status: { phase: status?.phase },
  };
}

function keepOfVolume({ metadata, spec }: PersistentVolume): PersistentVolume {
  return { metadata: keepOfMeta(metadata), spec: { nodeAffinity: spec.nodeAffinity } };
}

function keepOfClass({ metadata, provisioner, volumeBindingMode, allowedTopologies }: StorageClass): StorageClass {
  return { metadata: keepOfMeta(metadata), provisioner, volumeBindingMode, allowedTopologies };
}
