// Works out which job a pod belongs to, from what it says itself and from the objects above it.

import { type GroupDialect, hasPodGroup, keyOf } from "../../../formats/dialects/gangs.ts";
import { roleOfPod } from "../../../formats/kinds/index.ts";
import { quote } from "../../../model/wording.ts";
import type { ObservedPod } from "../../pods.ts";
import type { PodView } from "../cache/pod-view.ts";
import { mergeTerms, type PodDeclaration } from "../dialects/declaration.ts";
import { owningJobOf } from "../dialects/owning-job.ts";
import { POD_GROUPS } from "../dialects/pod-group.ts";
import { type ObservedObjects, obstacleIn } from "../objects/observed-objects.ts";
import { identityOf, ownerChainOf, termsOf } from "../objects/owner-chain.ts";

export interface JobMembership extends Pick<ObservedPod, "owningJob" | "gang" | "role" | "obstacle"> {
  /** The objects that the membership depends on, named as `ObservedObjects` names its changes. */
  readonly topics: readonly string[];
  /** True while an owner is being looked for. */
  readonly isAwaited: boolean;
}

export function membershipOf(
  objects: ObservedObjects,
  pod: PodView,
  declared: PodDeclaration,
  declarationOf: (uid: string) => PodDeclaration | undefined,
): JobMembership {
  const { cache } = objects;
  const { namespace } = pod;
  const { owner, gangSize, fault } = declared;
  // Spark's executors belong to their driver, and so to its application.
  const ofDriver = owner && declarationOf(owner.uid)?.grouping;
  const grouping = declared.grouping ?? (ofDriver?.dialect === "yunikorn" ? ofDriver : undefined);
  const own = ownerChainOf(cache, declared, namespace, (uid) => declarationOf(uid)?.owner);
  const named = grouping && keyOf(namespace, grouping);
  const group = hasPodGroup(grouping) ? cache.group(grouping.dialect, namespace, grouping.name) : undefined;
  if (!own.isAwaited) objects.claim(own.root, group);

  // A gang is placed by one job, so a PodGroup's pods go where it does.
  const chain = group ? objects.ownerChainOfGroup(group) : own;
  const { root } = chain;
  const top = own.top ?? { uid: pod.uid, name: pod.name, kind: "Pod" };
  const identity = root
    ? identityOf(root)
    : { key: named ?? top.uid, name: grouping?.name || top.name, kind: top.kind, ownerId: own.top?.uid };
  const isFollowed = own.root !== undefined && identityOf(own.root).key === identity.key;
  const above = termsOf(cache, isFollowed ? own : chain);
  const terms = mergeTerms(declared.terms, group ? mergeTerms(group.terms, above) : above);
  const lack =
    hasPodGroup(grouping) && !group ? noGroup(objects, grouping.dialect, grouping.name, namespace) : undefined;
  const size = group?.size ?? gangSize;
  return {
    owningJob: owningJobOf(own.root && isFollowed ? identityOf(own.root) : identity, terms, isFollowed || undefined),
    gang: size === undefined ? undefined : { name: named ?? "", size, members: group?.members },
    role: (own.root && roleOfPod(own.root.kind, pod.assessment.needs.identity?.labels)) ?? declared.role,
    obstacle:
      fault === undefined
        ? (lack ?? (group && obstacleIn(group)) ?? (own.root && obstacleIn(own.root)))
        : { reason: "InvalidDeclaration", message: fault },
    topics: hasPodGroup(grouping)
      ? [...own.path, ...chain.path, named ?? "", POD_GROUPS[grouping.dialect].apiVersion]
      : own.path,
    isAwaited: own.isAwaited || chain.isAwaited,
  };
}

function noGroup(
  { cache }: ObservedObjects,
  dialect: GroupDialect,
  name: string,
  namespace: string,
): JobMembership["obstacle"] {
  const kind = POD_GROUPS[dialect];
  const { state, fault } = cache.followerOf(kind) ?? {};
  const why =
    state === "absent"
      ? `cannot exist, since the cluster does not serve ${kind.apiVersion}; install its CRD`
      : fault
        ? `cannot be read: ${fault.message}`
        : `does not exist in namespace ${namespace}`;
  return { reason: "PodGroupNotFound", message: `its PodGroup, ${quote(name)}, ${why}` };
}
