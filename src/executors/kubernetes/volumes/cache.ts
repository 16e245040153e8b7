import { isDeepStrictEqual } from "node:util";
import {
  CLAIMS,
  CSI_CAPACITIES,
  CSI_DRIVERS,
  CSI_NODES,
  type CsiCapacity,
  type CsiDriver,
  type CsiNode,
  type Follower,
  type Informer,
  type ObjectMeta,
  type PersistentVolume,
  type PersistentVolumeClaim,
  STORAGE_CLASSES,
  type StorageClass,
  VOLUMES,
} from "../../../kube/index.ts";
import type { StorageOffer } from "../../../model/storage.ts";
import { TOPICS, type TopicListener } from "../cache/topics.ts";
import { inform, keeping, keepOfMeta } from "../cache/watching.ts";
import type { VolumeContext } from "../needs/context.ts";
import { UidIndex } from "../objects/uid-index.ts";
import type { ClusterSession } from "../session.ts";
import { BETA_CLASS, SELECTED_NODE } from "./needs.ts";
import { offerOfCapacity, offerOfVolume } from "./offers.ts";
import { driverOfVolume } from "./reach.ts";

const DEFAULT_CLASS = ["", "beta."].map((stage) => `storageclass.${stage}kubernetes.io/is-default-class`);
const MOST_REFUSALS_KEPT = 64;

/** A cluster's claims, volumes and storage drivers. It reports what is free to the scheduler. */
export class VolumeCache implements VolumeContext {
  #claims: Informer<PersistentVolumeClaim, PersistentVolumeClaim> | undefined;
  #volumes: Informer<PersistentVolume, PersistentVolume> | undefined;
  #classes: Informer<StorageClass, StorageClass> | undefined;
  #drivers: Follower<CsiDriver, CsiDriver> | undefined;
  #capacities: Follower<CsiCapacity, CsiCapacity> | undefined;
  #csiNodes: Follower<CsiNode, CsiNode> | undefined;
  readonly #offers = new Map<string, StorageOffer>();
  /** The names of the free volumes by class, and of the volumes that name a claim by the claim's topic. */
  readonly #free = new UidIndex();
  readonly #naming = new UidIndex();
  /** The nodes for which a provisioner has declined to make a claim's volume, by the claim's UID. */
  readonly #refused = new Map<string, readonly string[]>();

  constructor(
    private readonly session: ClusterSession,
    private readonly changed: TopicListener,
    private readonly nodeChanged: (name: string) => void,
  ) {}

  /** What drivers say of themselves is read only if the credentials allow it. Without it, nothing is limited. */
  async start(): Promise<void> {
    const { session } = this;
    const { served } = session;
    const classesChanged = (): void => this.changed(TOPICS.storageClasses);
    const bare = <T extends { metadata: ObjectMeta }>(object: T): T => ({
      ...object,
      metadata: keepOfMeta(object.metadata),
    });
    this.#claims = inform(session, CLAIMS, keeping(keepOfClaim, this.#claimChanged));
    this.#volumes = inform(session, VOLUMES, keeping(keepOfVolume, this.#volumeChanged));
    this.#classes = inform(session, STORAGE_CLASSES, keeping(keepOfClass, classesChanged));
    this.#drivers = served.follow([CSI_DRIVERS], keeping<CsiDriver>(bare, classesChanged));
    this.#csiNodes = served.follow(
      [CSI_NODES],
      keeping<CsiNode>(bare, ({ metadata }) => this.nodeChanged(metadata.name)),
    );
    this.#capacities = served.follow([CSI_CAPACITIES], {
      ...keeping<CsiCapacity>(bare, (object, isGone) =>
        this.#offer(object.metadata.uid, isGone ? undefined : offerOfCapacity(object)),
      ),
      stateChanged: classesChanged,
    });
    await Promise.all([this.#claims.synced, this.#volumes.synced, this.#classes.synced]);
    await Promise.all([this.#drivers.settled(), this.#csiNodes.settled(), this.#capacities.settled()]);
  }

  readonly claim: VolumeContext["claim"] = (namespace, name) => this.#claims?.get({ namespace, name });
  readonly volume: VolumeContext["volume"] = (name) => this.#volumes?.get({ name });
  readonly storageClass: VolumeContext["storageClass"] = (name) => this.#classes?.get({ name });
  readonly hasFreeVolume: VolumeContext["hasFreeVolume"] = (storageClass) => this.#free.has(storageClass);
  readonly refusedNodes: VolumeContext["refusedNodes"] = (uid) => this.#refused.get(uid ?? "") ?? [];

  readonly volumeNaming: VolumeContext["volumeNaming"] = ({ namespace = "", name = "", uid }) =>
    this.#naming
      .get(TOPICS.claim(namespace, name))
      .map(this.volume)
      .find((volume) => (volume?.spec.claimRef?.uid || uid) === uid);

  readonly tracksRoom: VolumeContext["tracksRoom"] = (name) =>
    this.#capacities?.state === "synced" && this.#drivers?.get({ name })?.spec.storageCapacity === true;

  readonly defaultStorageClass: VolumeContext["defaultStorageClass"] = () =>
    [...(this.#classes?.values() ?? [])]
      .map(({ metadata }) => metadata)
      .filter(({ annotations }) => DEFAULT_CLASS.some((key) => annotations?.[key] === "true"))
      .sort((a, b) => b.creationTimestamp.localeCompare(a.creationTimestamp) || a.name.localeCompare(b.name))[0]?.name;

  /** Says how many volumes of each driver the node can attach, if it has any such limit. */
  limitsOf(node: string): Map<string, number> | undefined {
    const drivers = this.#csiNodes?.get({ name: node })?.spec.drivers ?? [];
    const limits = drivers.flatMap(({ name, allocatable: { count } = {} }) =>
      count === undefined ? [] : [[name, count] as const],
    );
    return limits.length > 0 ? new Map(limits) : undefined;
  }

  readonly #claimChanged = (claim: PersistentVolumeClaim, isGone: boolean, before?: PersistentVolumeClaim): void => {
    const { namespace = "", name, uid, annotations } = claim.metadata;
    // A provisioner asks for another node by taking the annotation off.
    const declined = annotations?.[SELECTED_NODE] ? undefined : before?.metadata.annotations?.[SELECTED_NODE];
    if (isGone || claim.spec.volumeName) this.#refused.delete(uid);
    else if (declined) this.#refused.set(uid, [...this.refusedNodes(uid), declined].slice(-MOST_REFUSALS_KEPT));
    this.changed(TOPICS.claim(namespace, name), this.session.marks.jobOf(claim.metadata));
  };

  readonly #volumeChanged = (volume: PersistentVolume, isGone: boolean, before?: PersistentVolume): void => {
    const { name, uid } = volume.metadata;
    const [was, is] = [before ?? volume, isGone ? undefined : volume].map((each) => {
      const { namespace = "", name } = each?.spec.claimRef ?? {};
      return name === undefined ? undefined : TOPICS.claim(namespace, name);
    });
    if (was) this.#naming.delete(was, name);
    if (is) this.#naming.add(is, name);
    const [old, offer] = [this.#offers.get(uid), isGone ? undefined : offerOfVolume(volume)];
    const storageClass = (offer ?? old)?.storageClass ?? "";
    const hadFree = this.hasFreeVolume(storageClass);
    if (old) this.#free.delete(old.storageClass, name);
    if (offer) this.#free.add(storageClass, name);
    // Claims come first, so that none is taken to want a volume while the one that it has been given is off offer.
    for (const topic of new Set([was, is, TOPICS.volume(name)])) if (topic) this.changed(topic);
    if (hadFree !== this.hasFreeVolume(storageClass)) this.changed(TOPICS.freeVolumes(storageClass));
    this.#offer(uid, offer);
  };

  #offer(id: string, offer: StorageOffer | undefined): void {
    if (isDeepStrictEqual(offer, this.#offers.get(id))) return;
    if (offer) this.#offers.set(id, offer);
    else this.#offers.delete(id);
    this.session.report({ type: "storage", id, offer });
  }
}

function keepOfClaim({ metadata, spec, status }: PersistentVolumeClaim): PersistentVolumeClaim {
  return { metadata: keepOfMeta(metadata, [SELECTED_NODE, BETA_CLASS]), spec, status: { phase: status?.phase } };
}

function keepOfVolume(volume: PersistentVolume): PersistentVolume {
  const { accessModes, capacity, storageClassName, volumeMode, volumeAttributesClassName, claimRef, nodeAffinity } =
    volume.spec;
  const driver = driverOfVolume(volume);
  const kind = { accessModes, capacity, storageClassName, volumeMode, volumeAttributesClassName };
  return {
    metadata: keepOfMeta(volume.metadata, [BETA_CLASS]),
    spec: { ...kind, claimRef, nodeAffinity, csi: driver === undefined ? undefined : { driver } },
    status: { phase: volume.status?.phase },
  };
}

function keepOfClass({ metadata, provisioner, volumeBindingMode, allowedTopologies }: StorageClass): StorageClass {
  return { metadata: keepOfMeta(metadata, DEFAULT_CLASS), provisioner, volumeBindingMode, allowedTopologies };
}
