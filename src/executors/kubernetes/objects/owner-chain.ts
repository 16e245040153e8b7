import { keyOf } from "../../../formats/dialects/gangs.ts";
import { WORKFLOW } from "../../../formats/kinds/index.ts";
import type { OwnerReference } from "../../../kube/index.ts";
import type { OwningJob } from "../../pods.ts";
import { mergeTerms, type SchedulingTerms } from "../dialects/declaration.ts";
import type { ObjectCache } from "./object-cache.ts";
import type { CachedObject, JobObjectView } from "./views.ts";

/** Anyone may write owner references, so they may form a cycle. */
const LONGEST_CHAIN = 8;

export interface OwnerChain {
  /** The topmost job object, short of a Workflow that has it for a child. */
  readonly root?: JobObjectView;
  readonly parent?: JobObjectView;
  /** The topmost owner that is known of, whatever its kind. */
  readonly top?: OwnerReference;
  /** The UIDs of the owners that were passed on the way up. */
  readonly path: readonly string[];
  /** True while an owner is being looked for, so that the chain may yet change. */
  readonly isAwaited: boolean;
}

/**
 * Follows the owner references upwards from a pod or an object. `ownerOfPod` leads from a Spark executor past its
 * driver.
 */
export function ownerChainOf(
  cache: ObjectCache,
  from: Pick<CachedObject, "owner"> | CachedObject,
  namespace: string,
  ownerOfPod?: (uid: string) => OwnerReference | undefined,
): OwnerChain {
  let root = "type" in from && from.type === "job" ? from : undefined;
  let top: OwnerReference | undefined;
  const path: string[] = [];
  for (let ref = from.owner; ref && path.length < LONGEST_CHAIN; ) {
    path.push(ref.uid);
    const view = ref.kind === "Pod" ? undefined : cache.owner(ref, namespace);
    if (view === "awaited") return { root, top, path, isAwaited: true };
    if (view?.type === "job" && view.kind === WORKFLOW && root)
      return { root, parent: view, top, path, isAwaited: false };
    if (view?.type === "job") root = view;
    top = ref;
    ref = ref.kind === "Pod" ? ownerOfPod?.(ref.uid) : view?.owner;
  }
  return { root, top, path, isAwaited: false };
}

/** Objects whose pods are one gang are one job. */
export function identityOf({ ref, jobId, gangs }: JobObjectView): Pick<OwningJob, "key" | "name" | "kind" | "ownerId"> {
  const gang = gangs.length === 1 ? gangs[0] : undefined;
  return {
    key: jobId !== undefined ? `job/${jobId}` : gang ? keyOf(ref.namespace, gang) : ref.uid,
    name: gang?.dialect === "muster" && gang.name ? gang.name : ref.name,
    kind: ref.kind,
    ownerId: ref.uid,
  };
}

/** A child is in its Workflow's queue unless it names another. */
export function termsOf(cache: ObjectCache, { root, parent }: OwnerChain): SchedulingTerms | undefined {
  if (!root) return undefined;
  const own = { ...root.terms, priority: cache.priority(root.priorityClass) };
  return mergeTerms(own, parent && { queue: parent.terms.queue });
}
