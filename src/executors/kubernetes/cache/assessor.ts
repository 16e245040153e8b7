import { isDeepStrictEqual } from "node:util";
import type { Pod } from "../../../kube/index.ts";
import type { Needs } from "../../../model/needs.ts";
import { amountsKey } from "../../../model/resources.ts";
import { claimsToSelect, type NeedsContext, type PodNeeds, podNeeds } from "../needs/index.ts";

/** What a pod needs, and what that was worked out from. */
export interface Assessment extends PodNeeds {
  /** The generation of the pod's spec. API servers before 1.33 do not count generations of pods. */
  readonly generation: number | undefined;
  /** Present if the needs depend on other objects, such as claims. */
  readonly basis: { readonly pod: Pod; readonly topics: ReadonlySet<string> } | undefined;
}

/** Names for the objects that needs can depend on. */
export const TOPICS = {
  claim: (namespace: string, name: string): string => `claim/${namespace}/${name}`,
  volume: (name: string): string => `volume/${name}`,
  storageClasses: "storageclasses",
  namespaces: "namespaces",
} as const;

const MOST_SHARED = 4096;

/** Works out pods' needs. Pods that need the same share one `Needs` object. */
export class Assessor {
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
    const { needs, obstacle } = podNeeds(pod, this.#noting);
    const topics = this.#topics;
    this.#topics = undefined;
    return {
      needs: before && isDeepStrictEqual(needs, before.needs) ? before.needs : this.#share(needs),
      obstacle,
      generation: pod.metadata.generation,
      basis: topics && { pod: trimmed(pod), topics },
    };
  }

  /** Assesses the pod again, against the current state of the objects that its needs depend on. */
  refresh(assessment: Assessment): Assessment {
    return assessment.basis ? this.assess(assessment.basis.pod, assessment) : assessment;
  }

  claimsToSelect({ basis }: Assessment): { namespace: string; name: string }[] {
    return basis ? claimsToSelect(basis.pod, this.context) : [];
  }

  #share(needs: Needs): Needs {
    const key = `${amountsKey(needs.resources)} ${JSON.stringify([needs.rules, needs.identity])}`;
    const known = this.#shared.get(key);
    if (known) return known;
    if (this.#shared.size >= MOST_SHARED) this.#shared.clear();
    this.#shared.set(key, needs);
    return needs;
  }
}

/** Wraps a context so that `note` hears the topic of each lookup. */
export function noting(context: NeedsContext, note: (topic: string) => void): NeedsContext {
  const noted = <T>(topic: string, answer: T): T => {
    note(topic);
    return answer;
  };
  return {
    gpuResource: context.gpuResource,
    claim: (namespace, name) => noted(TOPICS.claim(namespace, name), context.claim(namespace, name)),
    volume: (name) => noted(TOPICS.volume(name), context.volume(name)),
    storageClass: (name) => noted(TOPICS.storageClasses, context.storageClass(name)),
    namespaces: () => noted(TOPICS.namespaces, context.namespaces()),
  };
}

/**
 * Whether an assessment is still valid, as it is after a bind, the commonest change by far. A running container's
 * status can change the resources that it takes.
 */
function stillHolds({ generation, basis, obstacle, needs }: Assessment, { metadata, status }: Pod): boolean {
  if (generation === undefined || generation !== metadata.generation || basis || obstacle) return false;
  if (metadata.deletionTimestamp || status?.containerStatuses || status?.initContainerStatuses) return false;
  return isDeepStrictEqual(metadata.labels ?? {}, needs.identity?.labels);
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
