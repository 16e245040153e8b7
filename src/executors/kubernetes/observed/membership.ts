// Works out which job a pod belongs to, from what it says itself and from the objects above it.

import { type GroupDialect, hasPodGroup, keyOf } from "../../../formats/dialects/gangs.ts";
import { KUEUE_QUEUE } from "../../../formats/kinds/index.ts";
import { hasStatus } from "../../../kube/index.ts";
import type { PodIdentity } from "../../../model/rules.ts";
import { quote } from "../../../model/wording.ts";
import type { ObservedPod } from "../../pods.ts";
import type { PodView } from "../cache/pod-view.ts";
import { mergeTerms, type PodDeclaration } from "../dialects/declaration.ts";
import { owningJobOf } from "../dialects/owning-job.ts";
import { POD_GROUPS } from "../dialects/pod-group.ts";
import { type ObservedObjects, obstacleIn, topicOfFinished } from "../objects/observed-objects.ts";
import { identityOf, type OwnerChain, ownerChainByLabel, ownerChainOf, termsOf } from "../objects/owner-chain.ts";
import { PRIORITY_TOPIC } from "../objects/priority-classes.ts";
import { gangByOwner, isExpendable, makerIn, makesInSteps, roleIn } from "./owners-say.ts";
import { topologyOfPod } from "./pod-topology.ts";

export interface JobMembership
  extends Pick<
    ObservedPod,
    "owningJob" | "gang" | "unit" | "domain" | "topology" | "set" | "role" | "isExpendable" | "obstacle"
  > {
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
  const { owner, gangSize } = declared;
  // Spark's executors belong to their driver, and so to its application.
  const ofDriver = owner && declarationOf(owner.uid)?.grouping;
  const grouping = declared.grouping ?? (ofDriver?.dialect === "yunikorn" ? ofDriver : undefined);
  const labels = pod.assessment.needs.identity?.labels ?? {};
  const owners = ownersOf(objects, declared, { namespace, labels }, declarationOf);
  const isCleanUp = owners.owners.some(({ kind: { cleanUp } }) => cleanUp && labels[cleanUp.label] === cleanUp.value);
  const own = isCleanUp ? { ...owners, root: undefined, owners: [], top: owner } : owners;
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
  const maker = makerIn(own);
  const ofRoot = termsOf(isFollowed || isCleanUp ? owners : chain);
  // A TrainJob's class is written only in the JobSet that it makes.
  const above =
    ofRoot && maker && maker !== own.root ? mergeTerms(ofRoot, { priorityClass: maker.terms.priorityClass }) : ofRoot;
  const terms = mergeTerms(declared.terms, group ? mergeTerms(group.terms, above) : above);
  const priority = cache.priorities.resolve(terms);
  // A submitted object's job has its priority already, and keeps it if the class is deleted.
  const noClass = own.root?.jobId === undefined ? priority.obstacle : undefined;
  const lack = hasPodGroup(grouping)
    ? !group && noGroup(objects, grouping.dialect, grouping.name, namespace)
    : !grouping && gangSize === undefined && KUEUE_QUEUE in labels && unreadOwner(objects, own);
  const size = group?.size ?? gangSize;
  const role = roleIn(own, labels) ?? declared.role;
  // A declared gang would wait for ever for pods that its owner makes only once others are bound.
  const isInSteps = isFollowed && size !== undefined && makesInSteps(own, size);
  const declaresOwn =
    (grouping !== undefined && !isInSteps) || declared.placeholder !== undefined || declared.isInTaskGroup;
  const part = declaresOwn
    ? { gang: size === undefined ? undefined : { name: named ?? "", size, members: group?.members } }
    : gangByOwner(objects, own, { labels, role, size, within: named });
  const { topology, set, fault: ofTopology } = topologyOfPod(declared, own, group, { gang: named, labels, role });
  const fault = declared.fault ?? ofTopology;
  const topics = [...own.path];
  if (terms.workloadClass ?? terms.priorityClass) topics.push(PRIORITY_TOPIC);
  if (hasPodGroup(grouping)) topics.push(...chain.path, named ?? "", POD_GROUPS[grouping.dialect].apiVersion);
  else if (lack && own.top) topics.push(own.top.apiVersion);
  if (part.gang && !declaresOwn && !pod.node) topics.push(...own.owners.map(({ ref }) => topicOfFinished(ref.uid)));
  return {
    owningJob: owningJobOf(
      own.root && isFollowed ? identityOf(own.root) : identity,
      terms,
      priority,
      isFollowed || undefined,
    ),
    ...part,
    topology,
    set,
    role,
    isExpendable: isExpendable(own, role),
    obstacle:
      fault === undefined
        ? lack ||
          ((group && obstacleIn(group)) ??
            (own.root && obstacleIn(own.root)) ??
            (maker && obstacleIn(maker)) ??
            noClass)
        : { reason: "InvalidDeclaration", message: fault },
    topics,
    isAwaited: own.isAwaited || chain.isAwaited,
  };
}

function ownersOf(
  { cache }: ObservedObjects,
  declared: PodDeclaration,
  pod: PodIdentity,
  declarationOf: (uid: string) => PodDeclaration | undefined,
): OwnerChain {
  const byReference = ownerChainOf(cache, declared, pod.namespace, (uid) => declarationOf(uid)?.owner);
  return byReference.root || byReference.isAwaited ? byReference : ownerChainByLabel(cache, pod, byReference);
}

/** Under Kueue all of a job's pods start together, and only their owner says how many they are. */
function unreadOwner({ cache }: ObservedObjects, { root, top }: OwnerChain): JobMembership["obstacle"] {
  const follower = root || !top ? undefined : cache.followerOf(top);
  if (!hasStatus(follower?.fault, 403)) return undefined;
  const why = `its ${top?.kind} says what its gang is, and Muster may not read that; grant the role muster-operators`;
  return { reason: "GangIncomplete", message: why };
}

function noGroup(
  { cache }: ObservedObjects,
  dialect: GroupDialect,
  name: string,
  namespace: string,
): JobMembership["obstacle"] {
  const kind = POD_GROUPS[dialect];
  const { state, fault } = cache.followerOf(kind) ?? {};
  const remedy = dialect === "kubernetes" ? "enable that API" : "install its CRD";
  const why =
    state === "absent"
      ? `cannot exist, since the cluster does not serve ${kind.apiVersion}; ${remedy}`
      : fault
        ? `cannot be read: ${fault.message}`
        : `does not exist in namespace ${namespace}`;
  return { reason: "PodGroupNotFound", message: `its PodGroup, ${quote(name)}, ${why}` };
}
