// Reads the queue, gang and limits that a pod declares, where something other than Muster made the pod.

import {
  checkNoGangMeant,
  checkNoWorkloadRef,
  type Grouping,
  gangSizeOf,
  groupingOf,
  isGang,
} from "../../../formats/dialects/gangs.ts";
import { checkMarks } from "../../../formats/dialects/marks.ts";
import { kaiClassOn, workloadClassOn } from "../../../formats/dialects/priority.ts";
import { queueOf } from "../../../formats/dialects/queues.ts";
import { timeLimitOf } from "../../../formats/dialects/time-limit.ts";
import { indexIn, PODSET_GROUP, type SubGroups, subGroupsOn, topologyOn } from "../../../formats/dialects/topology.ts";
import { type Marked, readDuration } from "../../../formats/dialects/values.ts";
import { TASK_GROUP_NAME, TASK_GROUPS } from "../../../formats/dialects/yunikorn.ts";
import { personOf } from "../../../formats/dialects/yunikorn-user.ts";
import type { OwnerReference, Pod } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import type { TopologyRule } from "../../../model/topology.ts";
import type { ObservedPod, OwningJob, PlaceholderByMember } from "../../pods.ts";
import type { NeedsContext } from "../needs/index.ts";
import { taskGroupsOf } from "./task-groups.ts";

/** A pod is given this with its node, so that it stays in its queue when the owner that named the queue has gone. */
export const BOUND_IN_QUEUE = "muster.dev/bound-in-queue";
const VOLCANO_ROLE = "volcano.sh/task-spec";
const [METADATA, SPEC] = [["metadata"], ["spec"]];
const ROLE_LABELS = [
  "training.kubeflow.org/replica-type",
  "training.kubeflow.org/job-role",
  "jobset.sigs.k8s.io/replicatedjob-name",
  "spark-role",
  "ray.io/node-type",
  VOLCANO_ROLE,
];

/**
 * The settings that a pod, a PodGroup and an owner object can each give. A pod or PodGroup inherits those that it
 * lacks.
 */
export interface SchedulingTerms
  extends Partial<
    Pick<OwningJob, "queue" | "person" | "priority" | "neverPreempts" | "timeLimit" | "pendingTtl" | "ttl">
  > {
  /** The name of Kueue's WorkloadPriorityClass. */
  readonly workloadClass?: string;
  /** The name of the PriorityClass of the whole job. */
  readonly priorityClass?: string;
  /** The name of the PriorityClass from which admission gave the pod its `priority`. */
  readonly podClass?: string;
}

export interface PodDeclaration
  extends Pick<ObservedPod, "member" | "isInTaskGroup" | "neverPreempts" | "role" | "image"> {
  readonly owner: OwnerReference | undefined;
  readonly placeholder: PlaceholderByMember | undefined;
  readonly grouping: Grouping | undefined;
  readonly gangSize: number | undefined;
  readonly terms: SchedulingTerms;
  readonly topology: TopologyRule | undefined;
  /** The sub-groups that the pod's marks ask for, or the fault in them, which does not count if an owner settles them. */
  readonly subGroups: SubGroups | string | undefined;
  /** The name under which the pod shares its topology with pods of other roles. */
  readonly podSet: string | undefined;
  readonly index: number | undefined;
  /** The first fault in the declaration. Ignoring it would start a pod alone that was meant for a gang. */
  readonly fault: string | undefined;
}

/** Reads each part of a declaration that it can, and keeps the first fault. */
export class DeclarationReader {
  fault: string | undefined;

  try<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.fault ??= messageOf(error);
      return undefined;
    }
  }

  terms(marked: Marked, schedulerName?: string): SchedulingTerms {
    return {
      queue: this.try(() => queueOf(marked, schedulerName)),
      timeLimit: this.try(() => timeLimitOf(marked)),
      workloadClass: workloadClassOn(marked),
      priorityClass: kaiClassOn(marked),
      pendingTtl: this.try(() => readDuration(marked, "muster.dev/pending-ttl")),
      ttl: this.try(() => readDuration(marked, "muster.dev/ttl", true)),
    };
  }
}

export function declarationOf({ metadata, spec }: Pod, context: NeedsContext, trustsUserInfo = false): PodDeclaration {
  const { namespace = "", labels = {}, annotations = {} } = metadata;
  const reader = new DeclarationReader();
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  // Only a pod is read for this, since no admission controller guards the annotation on every kind of object.
  const person = trustsUserInfo ? reader.try(() => personOf(metadata)) : undefined;
  const terms = Object.assign(reader.terms(metadata, spec.schedulerName), {
    priority: spec.priority ?? 0,
    podClass: spec.priorityClassName,
    person,
  });
  if (spec.nodeName && annotations[BOUND_IN_QUEUE]) Object.assign(terms, { queue: annotations[BOUND_IN_QUEUE] });
  const named = groupingOf(metadata, spec);
  // An application id alone makes no gang, so it does not join the pods of unrelated owners.
  const grouping = named && (isGang(named, metadata) || !owner) ? named : undefined;
  const gangSize = reader.try(() => gangSizeOf(metadata, grouping, owner !== undefined));
  const placeholder = reader.try(() => taskGroupsOf(metadata, namespace, context));
  if (gangSize === undefined && !(named && isGang(named, metadata))) reader.try(() => checkNoGangMeant(metadata));
  if (placeholder && !grouping && !owner) {
    reader.fault ??= `annotation ${TASK_GROUPS} needs the label applicationId, the name that its pods share`;
  }
  const topology = reader.try(() => {
    checkMarks(metadata, METADATA);
    checkNoWorkloadRef(spec, SPEC);
    return topologyOn(metadata, METADATA)?.topology;
  });
  const member = annotations[TASK_GROUP_NAME] ?? annotations[VOLCANO_ROLE] ?? labels[VOLCANO_ROLE];
  const roleLabel = ROLE_LABELS.find((key) => labels[key]);
  return {
    owner,
    grouping,
    gangSize,
    terms,
    topology,
    subGroups: subGroupsIn(metadata),
    podSet: annotations[PODSET_GROUP],
    index: indexIn(labels),
    placeholder,
    member,
    isInTaskGroup: TASK_GROUP_NAME in annotations || undefined,
    neverPreempts: spec.preemptionPolicy === "Never" || undefined,
    role: (roleLabel ? labels[roleLabel] : member)?.toLowerCase(),
    image: spec.containers[0]?.image,
    fault: reader.fault,
  };
}

/** Takes each setting from `own`, or else from `above`. Kueue reads its class from the topmost object. */
export function mergeTerms(own: SchedulingTerms, above: SchedulingTerms | undefined): SchedulingTerms {
  if (!above) return own;
  return {
    queue: own.queue ?? above.queue,
    person: own.person,
    priority: own.priority ?? above.priority,
    neverPreempts: own.neverPreempts ?? above.neverPreempts,
    workloadClass: above.workloadClass ?? own.workloadClass,
    priorityClass: own.priorityClass ?? above.priorityClass,
    podClass: own.podClass,
    timeLimit: own.timeLimit ?? above.timeLimit,
    pendingTtl: own.pendingTtl ?? above.pendingTtl,
    ttl: own.ttl ?? above.ttl,
  };
}

function subGroupsIn(metadata: Marked): PodDeclaration["subGroups"] {
  const reader = new DeclarationReader();
  return reader.try(() => subGroupsOn(metadata, METADATA)) ?? reader.fault;
}
