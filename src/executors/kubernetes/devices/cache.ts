import { isDeepStrictEqual } from "node:util";
import {
  DEVICE_CLASSES,
  DEVICE_TAINT_RULES,
  type DeviceClass,
  type DeviceTaintRule,
  type Follower,
  type KubeObject,
  RESOURCE_CLAIM_TEMPLATES,
  RESOURCE_CLAIMS,
  RESOURCE_SLICES,
  type ResourceClaim,
  type ResourceClaimTemplate,
  type ResourceSlice,
} from "../../../kube/index.ts";
import type { UnseenDevices } from "../../pods.ts";
import { TOPICS, type TopicListener } from "../cache/topics.ts";
import { keeping, keepOfMeta } from "../cache/watching.ts";
import { SHARE_ANNOTATION } from "../marks.ts";
import type { ClusterSession } from "../session.ts";
import { EXTENDED_ANNOTATION } from "./allocated.ts";
import { contextOver, type DeviceContext } from "./context.ts";
import { Inventory, type InventoryChange } from "./inventory.ts";

/** A driver publishes its slices one by one, and a class may change what all of them count as. */
const SETTLE_MS = 20;

export interface DeviceCacheHandlers {
  readonly topic: TopicListener;
  claim(claim: ResourceClaim, isGone: boolean): void;
  inventory(change: InventoryChange): void;
  readonly isEnding: DeviceContext["isEnding"];
}

/** A cluster's slices, classes and resource claims. A cluster that lacks or hides them has no published devices. */
export class DeviceCache {
  readonly inventory: Inventory;
  readonly context: DeviceContext;
  #claims: Follower<ResourceClaim, ResourceClaim> | undefined;
  #templates: Follower<ResourceClaimTemplate, ResourceClaimTemplate> | undefined;
  #classes: Follower<DeviceClass, DeviceClass> | undefined;
  #rules: Follower<DeviceTaintRule, DeviceTaintRule> | undefined;
  #needed: Pick<Follower<KubeObject, unknown>, "state" | "fault" | "settled">[] = [];
  #hasNewClasses = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly session: ClusterSession,
    private readonly handlers: DeviceCacheHandlers,
  ) {
    this.inventory = new Inventory(session.options);
    this.context = contextOver(this.inventory, {
      whyUnavailable: () => this.#whyUnavailable(),
      isEnding: handlers.isEnding,
      claim: (namespace, name) => this.#claims?.get({ namespace, name }),
      template: (namespace, name) => this.#templates?.get({ namespace, name }),
    });
    session.signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  async start(): Promise<void> {
    const { served } = this.session;
    const { handlers, inventory } = this;
    const stateChanged = (): void => this.#updateSoon(true);
    const bare = <T extends KubeObject>(object: T): T => ({ ...object, metadata: keepOfMeta(object.metadata) });
    const claimChanged = (claim: ResourceClaim, isGone = false): void => {
      handlers.topic(TOPICS.resourceClaim(claim.metadata.namespace ?? "", claim.metadata.name));
      handlers.claim(claim, isGone);
    };
    const sliceChanged = (slice: ResourceSlice, isGone: boolean): void => {
      inventory.setSlice(slice, isGone);
      this.#updateSoon(false);
    };
    const templateChanged = ({ metadata }: ResourceClaimTemplate): void =>
      handlers.topic(TOPICS.template(metadata.namespace ?? "", metadata.name));
    const slices = served.follow([RESOURCE_SLICES], { ...keeping(bare, sliceChanged), stateChanged });
    this.#classes = served.follow([DEVICE_CLASSES], { ...keeping<DeviceClass>(bare, stateChanged), stateChanged });
    this.#rules = served.follow(DEVICE_TAINT_RULES, keeping(keepOfRule, stateChanged));
    this.#templates = served.follow([RESOURCE_CLAIM_TEMPLATES], { ...keeping(bare, templateChanged), stateChanged });
    this.#claims = served.follow([RESOURCE_CLAIMS], {
      project: keepOfClaim,
      created: (claim) => claimChanged(claim),
      // A new finalizer changes nothing that a pod needs, and each allocation begins with one.
      updated: (claim, before) => {
        if (!isDeepStrictEqual(meaningOf(claim), meaningOf(before))) claimChanged(claim);
      },
      deleted: (claim) => claimChanged(claim, true),
      stateChanged,
    });
    this.#needed = [slices, this.#classes, this.#claims, this.#templates];
    await Promise.all([...this.#needed, this.#rules].map((follower) => follower.settled()));
    this.#update();
  }

  /** While the claims cannot be read, nothing says which devices are free. */
  get isReadable(): boolean {
    return this.#whyUnavailable() === undefined;
  }

  /** `held` are the ids of the devices that claims have. */
  unseen(held: Iterable<string>): UnseenDevices | undefined {
    if (this.#needed.some(({ fault }) => fault))
      return { message: "Muster may not read published devices; see examples/kubernetes/rbac.yaml", isCertain: false };
    const faulty = this.inventory.faultyPool();
    if (faulty !== undefined) return { message: faulty, isCertain: true };
    for (const id of held)
      if (!this.inventory.find(id))
        return { message: `no slice lists the device ${id}, which is in use`, isCertain: true };
    return undefined;
  }

  claims(): Iterable<ResourceClaim> {
    return this.#claims?.values() ?? [];
  }

  #whyUnavailable(): string | undefined {
    const { state, fault } = this.#needed.find((follower) => follower.state !== "synced") ?? { state: "synced" };
    if (state === "synced") return undefined;
    if (state === "absent") return `does not serve ${RESOURCE_CLAIMS.apiVersion}`;
    return fault ? `does not let Muster read its devices: ${fault.message}` : "has not been read yet";
  }

  #updateSoon(hasNewClasses: boolean): void {
    this.#hasNewClasses ||= hasNewClasses;
    if (!this.session.signal.aborted) this.#timer ??= setTimeout(() => this.#update(), SETTLE_MS);
  }

  #update(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const classes = this.isReadable ? [...(this.#classes?.values() ?? [])] : [];
    if (this.#hasNewClasses) this.inventory.setClasses(classes, [...(this.#rules?.values() ?? [])]);
    this.#hasNewClasses = false;
    const change = this.inventory.update();
    this.handlers.inventory(change);
    for (const pool of change.pools) this.handlers.topic(TOPICS.pool(pool));
    if (change.concernsRequests) this.handlers.topic(TOPICS.devices);
  }
}

/** A claim keeps its version and finalizers, since writes to it start from the cache. */
function keepOfClaim({ metadata, spec, status }: ResourceClaim): ResourceClaim {
  const { resourceVersion, finalizers } = metadata;
  const kept = keepOfMeta(metadata, [SHARE_ANNOTATION, EXTENDED_ANNOTATION]);
  return { metadata: { ...kept, labels: undefined, resourceVersion, finalizers }, spec, status };
}

function keepOfRule({ metadata, spec }: DeviceTaintRule): DeviceTaintRule {
  return { metadata: keepOfMeta(metadata), spec };
}

function meaningOf({ metadata, status }: ResourceClaim): unknown {
  return [status, metadata.deletionTimestamp, metadata.ownerReferences, metadata.annotations];
}
