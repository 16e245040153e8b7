import { isDeepStrictEqual } from "node:util";
import type { Pod } from "../../../kube/index.ts";
import type { Needs } from "../../../model/needs.ts";
import { amountsKey } from "../../../model/resources.ts";
import { poolId } from "../devices/pool.ts";
import { withSources } from "../devices/sources.ts";
import { type NeedsContext, type PodNeeds, podNeeds } from "../needs/index.ts";
import { TOPICS } from "./topics.ts";

/** What a pod needs, and what that was worked out from. */
export interface Assessment extends PodNeeds {
  /** The generation of the pod's spec. API servers before 1.33 do not count generations of pods. */
  readonly generation: number | undefined;
  /** Present if the needs depend on other objects, such as claims. */
  readonly basis: { readonly pod: Pod; readonly topics: ReadonlySet<string> } | undefined;
  /** How many changes to other objects the assessor had been told of. */
  readonly changes: number;
}

const MOST_SHARED = 4096;

/** Works out pods' needs. Pods that need the same share one `Needs` object. */
export class Assessor {
  /** Counts the changes to objects that needs can depend on. */
  changes = 0;
  readonly #shared = new Map<string, Needs>();
  readonly #noting: NeedsContext;
  #topics: Set<string> | undefined;

  constructor(readonly context: NeedsContext) {
    this.#noting = noting(context, (topic) => {
      this.#topics ??= new Set();
      this.#topics.add(topic);
    });
  }

  assess(pod: Pod, before?: Assessment): Assessment {
    if (before && stillHolds(before, pod)) return before;
    const found = podNeeds(pod, this.#noting);
    const topics = this.#topics;
    this.#topics = undefined;
    return this.#settle(found, pod.metadata.generation, topics && { pod: trimmed(pod), topics }, before);
  }

  /** Assesses the pod again, against the current state of the objects that its needs depend on. */
  refresh(assessment: Assessment): Assessment {
    const { basis, unsourced, generation, changes } = assessment;
    if (changes === this.changes) return assessment;
    if (basis) return this.assess(basis.pod, assessment);
    if (!unsourced) return assessment;
    const needs = withSources(unsourced, this.context.devices);
    return this.#settle({ needs, unsourced, obstacle: needs.rules?.obstacle }, generation, undefined, assessment);
  }

  #settle(
    found: PodNeeds,
    generation: number | undefined,
    basis: Assessment["basis"],
    before?: Assessment,
  ): Assessment {
    const needs = before && isDeepStrictEqual(found.needs, before.needs) ? before.needs : this.#share(found.needs);
    const unsourced = found.unsourced === found.needs ? needs : found.unsourced;
    return { needs, unsourced, obstacle: found.obstacle, generation, basis, changes: this.changes };
  }

  #share(needs: Needs): Needs {
    if (needs.devices) return needs;
    const key = `${amountsKey(needs.resources)} ${JSON.stringify([needs.rules, needs.identity])}`;
    const known = this.#shared.get(key);
    if (known) return known;
    if (this.#shared.size >= MOST_SHARED) this.#shared.clear();
    this.#shared.set(key, needs);
    return needs;
  }
}

/** Wraps a context so that `note` hears the topic of each lookup, but for `TOPICS.devices`, which concerns all. */
export function noting(context: NeedsContext, note: (topic: string) => void): NeedsContext {
  const noted = <T>(topic: string, answer: T): T => {
    note(topic);
    return answer;
  };
  const { devices } = context;
  return {
    ...context,
    claim: (namespace, name) => noted(TOPICS.claim(namespace, name), context.claim(namespace, name)),
    volume: (name) => noted(TOPICS.volume(name), context.volume(name)),
    hasFreeVolume: (name) => noted(TOPICS.freeVolumes(name), context.hasFreeVolume(name)),
    storageClass: (name) => noted(TOPICS.storageClasses, context.storageClass(name)),
    defaultStorageClass: () => noted(TOPICS.storageClasses, context.defaultStorageClass()),
    namespaces: () => noted(TOPICS.namespaces, context.namespaces()),
    devices: {
      ...devices,
      whyUnavailable: () => noted(TOPICS.devices, devices.whyUnavailable()),
      claim: (namespace, name) => noted(TOPICS.resourceClaim(namespace, name), devices.claim(namespace, name)),
      template: (namespace, name) => noted(TOPICS.template(namespace, name), devices.template(namespace, name)),
      device: (pool, name) => noted(TOPICS.pool(poolId(pool)), devices.device(pool, name)),
    },
  };
}

/**
 * Whether an assessment is still valid, as it is after a bind, the commonest change by far. A running container's
 * status can change the resources that it takes, and so can a claim that the status names.
 */
function stillHolds({ generation, basis, obstacle, needs }: Assessment, { metadata, status }: Pod): boolean {
  if (generation === undefined || generation !== metadata.generation || basis || obstacle) return false;
  if (metadata.deletionTimestamp || status?.containerStatuses || status?.initContainerStatuses) return false;
  return !status?.extendedResourceClaimStatus && isDeepStrictEqual(metadata.labels ?? {}, needs.identity?.labels);
}

/** Copies a pod without most of its metadata, which is the bulk of it. */
function trimmed({ metadata, spec, status }: Pod): Pod {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels } = metadata;
  return {
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels },
    spec,
    status,
  };
}
