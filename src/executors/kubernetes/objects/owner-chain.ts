import { keyOf } from "../../../formats/dialects/gangs.ts";
import type { OwnerReference } from "../../../kube/index.ts";
import type { PodIdentity } from "../../../model/rules.ts";
import type { OwningJob } from "../../pods.ts";
import { mergeTerms, type SchedulingTerms } from "../dialects/declaration.ts";
import type { ObjectCache } from "./object-cache.ts";
import type { CachedObject, JobObjectView } from "./views.ts";

/** Anyone may write owner references, so they may form a cycle. */
const LONGEST_CHAIN = 8;

export interface OwnerChain {
  /** The topmost job object, short of a Workflow or a schedule that has it for a child. */
  readonly root?: JobObjectView;
  readonly parent?: JobObjectView;
  /** The job objects on the way, from the nearest up to the root. */
  readonly owners: readonly JobObjectView[];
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
  const owners = "type" in from && from.type === "job" ? [from] : [];
  let top: OwnerReference | undefined;
  const path: string[] = [];
  const chain = (more?: Partial<OwnerChain>): OwnerChain => ({
    root: owners.at(-1),
    owners,
    top,
    path,
    isAwaited: false,
    ...more,
  });
  for (let ref = from.owner; ref && path.length < LONGEST_CHAIN; ) {
    path.push(ref.uid);
    const view = ref.kind === "Pod" ? undefined : cache.owner(ref, namespace);
    if (view === "awaited") return chain({ isAwaited: true });
    if (view?.type === "job" && view.kind.hasChildren && owners.length > 0) return chain({ parent: view });
    if (view?.type === "job") owners.push(view);
    top = ref;
    ref = ref.kind === "Pod" ? ownerOfPod?.(ref.uid) : view?.owner;
  }
  return chain();
}

/** The chain of a pod whose owner references lead to no job object, by the label in which it names one. */
export function ownerChainByLabel(
  cache: ObjectCache,
  { namespace, labels }: PodIdentity,
  byReference: OwnerChain,
): OwnerChain {
  const path = [...byReference.path];
  for (const kind of cache.kindsWithOwnerLabel) {
    const name = labels[kind.ownerLabel ?? ""];
    if (name === undefined) continue;
    const { view, topics } = cache.ownerNamed(kind, { namespace, name }, byReference.top?.uid ?? "");
    path.push(...topics);
    if (view === "awaited") return { ...byReference, path, isAwaited: true };
    if (!view) continue;
    const chain = ownerChainOf(cache, view, namespace);
    return { ...chain, path: [...path, view.ref.uid, ...chain.path] };
  }
  return { ...byReference, path };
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

/** A child is in its parent's queue unless it names another. A schedule's time limits and class are for its children. */
export function termsOf({ root, parent }: OwnerChain): SchedulingTerms | undefined {
  if (!root || !parent) return root?.terms;
  const { queue, timeLimit, pendingTtl, workloadClass } = parent.terms;
  return mergeTerms(root.terms, parent.kind.schedules ? { queue, timeLimit, pendingTtl, workloadClass } : { queue });
}
