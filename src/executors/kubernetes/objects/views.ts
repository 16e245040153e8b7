// The parts that are cached of the objects that own or group pods.

import { type GroupDialect, type Grouping, groupingOf, isGang, keyOf } from "../../../formats/dialects/gangs.ts";
import { QUEUE, readQueue, withoutRoot } from "../../../formats/dialects/queues.ts";
import { markedAt } from "../../../formats/dialects/values.ts";
import {
  isLeftSuspended,
  isSuspended,
  type JobKind,
  jobKindOf,
  type ObjectStatus,
  rolesOf,
  statusOf,
  WORKFLOW,
} from "../../../formats/kinds/index.ts";
import { podSitesOf } from "../../../formats/kinds/retarget.ts";
import { pathsOf, textAt, valueAt } from "../../../formats/tree.ts";
import type { AnyObject, Kind, OwnerReference } from "../../../kube/index.ts";
import { formatPath } from "../../../model/errors.ts";
import type { ObjectRef } from "../../pods.ts";
import { DeclarationReader, mergeTerms, type SchedulingTerms } from "../dialects/declaration.ts";
import { type GroupDeclaration, groupDeclarationOf } from "../dialects/pod-group.ts";
import type { ClusterSession } from "../session.ts";

/**
 * This is an annotation and not a label: operators copy labels to pods, and a pod with Muster's labels counts as one of
 * Muster's own.
 */
export const SUBMITTED = "muster.dev/submitted";
/** This annotation tells an object that Muster has stopped from one that is only suspended. */
export const STOPPED = "muster.dev/stopped";

interface Common {
  readonly ref: ObjectRef;
  /** The object's controller, or else any owner that is a job. */
  readonly owner: OwnerReference | undefined;
  readonly isDeleting: boolean;
}

export interface JobObjectView extends Common {
  readonly type: "job";
  readonly kind: JobKind;
  readonly status: ObjectStatus;
  readonly isSuspended: boolean;
  readonly isLeftSuspended: boolean;
  readonly isStopped: boolean;
  readonly canSuspend: boolean;
  /** The Muster job that the object was made for. */
  readonly jobId: string | undefined;
  /** The scheduler of the object's pods, if the object says. */
  readonly scheduler: "muster" | "other" | undefined;
  readonly roles: Readonly<Record<string, number>>;
  /** The gangs that the object's pod templates name. */
  readonly gangs: readonly Grouping[];
  readonly terms: SchedulingTerms;
  readonly priorityClass: string | undefined;
  readonly fault: string | undefined;
}

/** An object between a job and its pods, as a RayCluster is. */
export interface LinkView extends Common {
  readonly type: "link";
}

export interface GroupView extends Common, GroupDeclaration {
  readonly type: "group";
  readonly dialect: GroupDialect;
  /** The key by which the group's pods name it. */
  readonly key: string;
  readonly phase: string;
}

export type CachedObject = JobObjectView | LinkView | GroupView;

export function commonOf({ metadata }: AnyObject, { apiVersion, kind }: Kind): Common {
  const { namespace = "", name, uid, ownerReferences = [], deletionTimestamp } = metadata;
  return {
    ref: { apiVersion, kind, namespace, name, uid },
    owner: ownerReferences.find(({ controller }) => controller) ?? ownerReferences.find(jobKindOf),
    isDeleting: deletionTimestamp !== undefined,
  };
}

export function groupViewOf(
  object: AnyObject,
  kind: Kind,
  dialect: GroupDialect,
  { options }: ClusterSession,
): GroupView {
  const common = commonOf(object, kind);
  return {
    type: "group",
    ...common,
    ...groupDeclarationOf(object, options.gpuResource),
    dialect,
    key: keyOf(common.ref.namespace, { dialect, name: common.ref.name }),
    phase: textAt(object, ["status", "phase"]) ?? "",
  };
}

export function jobViewOf(object: AnyObject, served: Kind, kind: JobKind, session: ClusterSession): JobObjectView {
  const { metadata } = object;
  const templates = podSitesOf(kind, object).map(({ at, metadata }) => markedAt(object, [...at, ...metadata]));
  const gangs = templates.flatMap((marked) => [groupingOf(marked) ?? []].flat().filter((each) => isGang(each, marked)));
  const reader = new DeclarationReader();
  const terms = [...templates.map((marked) => reader.terms(marked)), { queue: queueField(object, kind, reader) }];
  const isHalted =
    isSuspended(kind, object) || (kind === WORKFLOW && textAt(object, ["spec", "shutdown"]) !== undefined);
  return {
    type: "job",
    ...commonOf(object, served),
    kind,
    status: statusOf(kind, object),
    isSuspended: isSuspended(kind, object),
    isLeftSuspended: isLeftSuspended(kind, object),
    isStopped: isHalted && metadata.annotations?.[STOPPED] !== undefined,
    // KubeRay takes a job for invalid if it is suspended and its cluster is meant to stay.
    canSuspend:
      kind.suspend !== undefined &&
      (kind.kind !== "RayJob" || valueAt(object, ["spec", "shutdownAfterJobFinishes"]) === true),
    jobId: session.marks.submittedAs(metadata.name, metadata.annotations?.[SUBMITTED]),
    scheduler: schedulerOf(object, kind, session.options.schedulerNames),
    roles: Object.fromEntries(rolesOf(kind, object).map(({ name, replicas }) => [name, replicas])),
    gangs: [...new Map(gangs.map((gang) => [keyOf("", gang), gang])).values()],
    terms: [...terms, reader.terms(metadata)].reduce(mergeTerms),
    priorityClass: priorityClassOf(object, kind),
    fault: reader.fault,
  };
}

function queueField(object: AnyObject, { queue: path }: JobKind, reader: DeclarationReader): string | undefined {
  const written = path && textAt(object, path);
  if (!path || written === undefined || written === "default") return undefined;
  return reader.try(() => readQueue(formatPath(path), withoutRoot(written)));
}

function priorityClassOf(object: AnyObject, kind: JobKind): string | undefined {
  const ofPods = rolesOf(kind, object).map(({ template }) => template && [...template, "spec", "priorityClassName"]);
  return [kind.priorityClass, ...ofPods].map((path) => path && textAt(object, path)).find(Boolean);
}

function schedulerOf(object: AnyObject, kind: JobKind, ours: readonly string[]): JobObjectView["scheduler"] {
  const paths = [
    ["spec", "schedulerName"],
    ...podSitesOf(kind, object).map(({ at, schedulerName }) => [...at, ...schedulerName]),
    ...(kind.overrides ?? []).flatMap((pattern) => pathsOf(object, pattern)),
  ];
  const names = paths.flatMap((path) => textAt(object, path) ?? []);
  if (names.some((name) => ours.includes(name)) || object.metadata.labels?.[QUEUE] !== undefined) return "muster";
  return names.length > 0 ? "other" : undefined;
}
