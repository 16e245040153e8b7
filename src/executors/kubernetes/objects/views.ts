// The parts that are cached of the objects that own or group pods.

import { type GroupDialect, type Grouping, groupingOf, isGang, keyOf } from "../../../formats/dialects/gangs.ts";
import { QUEUE, readQueue, withoutRoot } from "../../../formats/dialects/queues.ts";
import { markedAt } from "../../../formats/dialects/values.ts";
import { checkDeclared, priorityClassPathOf } from "../../../formats/kinds/declared.ts";
import {
  type AskedGang,
  finishedPodsOf,
  gangAskedBy,
  hasEnded,
  innerMetadataOf,
  isLeftSuspended,
  isSuspended,
  type JobKind,
  jobKindOf,
  type ObjectStatus,
  overridesOf,
  type PodRole,
  podSitesOf,
  rolesOf,
  statusOf,
} from "../../../formats/kinds/index.ts";
import { checkOneQueue } from "../../../formats/kinds/queue-name.ts";
import { type ObjectTopology, topologyOf } from "../../../formats/kinds/topology.ts";
import { textAt, valueAt } from "../../../formats/tree.ts";
import type { AnyObject, Kind, OwnerReference, Strings } from "../../../kube/index.ts";
import { formatPath } from "../../../model/errors.ts";
import type { ObjectRef } from "../../pods.ts";
import { DeclarationReader, mergeTerms, type SchedulingTerms } from "../dialects/declaration.ts";
import { type GroupDeclaration, groupDeclarationOf, phaseOf } from "../dialects/pod-group.ts";
import type { ClusterSession } from "../session.ts";

/**
 * This is an annotation and not a label: operators copy labels to pods, and a pod with Muster's labels counts as one of
 * Muster's own.
 */
export const SUBMITTED = "muster.dev/submitted";
/** This annotation tells an object that Muster has stopped from one that is only suspended. */
export const STOPPED = "muster.dev/stopped";

const DEFAULT_SCHEDULER = "default-scheduler";

interface Common {
  readonly ref: ObjectRef;
  /** The object's controller, or else any owner that is a job. */
  readonly owner: OwnerReference | undefined;
  readonly isDeleting: boolean;
}

export interface JobObjectView extends Common {
  readonly type: "job";
  readonly kind: JobKind;
  /** The object's resourceVersion. */
  readonly version: number;
  readonly generation: number | undefined;
  readonly labels: Strings | undefined;
  /** The object's spec, as an object that has only that. It is dropped once the object has ended. */
  readonly described: unknown;
  readonly status: ObjectStatus;
  /** How many pods the object itself counts as ended for good. */
  readonly finished: number;
  readonly orphansPods: boolean;
  readonly isSuspended: boolean;
  readonly isLeftSuspended: boolean;
  readonly isStopped: boolean;
  readonly canSuspend: boolean;
  readonly canBePreempted: boolean;
  /** The Muster job that the object was made for. */
  readonly jobId: string | undefined;
  /** The scheduler of the object's pods, if the object says. */
  readonly scheduler: "muster" | "other" | undefined;
  /** How many pods of each role the object has at once. */
  readonly replicas: Readonly<Record<string, number>>;
  /** The roles whose pods are Muster's to place. */
  readonly roles: readonly PodRole[];
  readonly asked: AskedGang | undefined;
  /** The gangs that the object's pod templates name. */
  readonly gangs: readonly Grouping[];
  readonly terms: SchedulingTerms;
  readonly topology: ObjectTopology | undefined;
  readonly fault: string | undefined;
}

export interface GroupView extends Common, GroupDeclaration {
  readonly type: "group";
  readonly dialect: GroupDialect;
  /** The key by which the group's pods name it. */
  readonly key: string;
  readonly phase: string;
}

export type CachedObject = JobObjectView | GroupView;

function commonOf({ metadata }: AnyObject, { apiVersion, kind }: Kind, { kinds }: ClusterSession): Common {
  const { namespace = "", name, uid, ownerReferences = [], deletionTimestamp } = metadata;
  return {
    ref: { apiVersion, kind, namespace, name, uid },
    owner:
      ownerReferences.find(({ controller }) => controller) ?? ownerReferences.find((owner) => jobKindOf(owner, kinds)),
    isDeleting: deletionTimestamp !== undefined,
  };
}

export function groupViewOf(object: AnyObject, kind: Kind, dialect: GroupDialect, session: ClusterSession): GroupView {
  const common = commonOf(object, kind, session);
  return {
    type: "group",
    ...common,
    ...groupDeclarationOf(object, session.options.gpuResource),
    dialect,
    key: keyOf(common.ref.namespace, { dialect, name: common.ref.name }),
    phase: phaseOf(object, kind, dialect),
  };
}

export function jobViewOf(object: AnyObject, served: Kind, kind: JobKind, session: ClusterSession): JobObjectView {
  const { metadata } = object;
  const holders = innerMetadataOf(kind, object);
  const templates = holders.map((path) => markedAt(object, path));
  const gangs = (kind.schedules ? [] : templates).flatMap((marked, at) => {
    const grouping = groupingOf(marked, valueAt(object, [...(holders[at] ?? []).slice(0, -1), "spec"]));
    return grouping && isGang(grouping, marked) ? [grouping] : [];
  });
  const reader = new DeclarationReader();
  const terms = [...templates.map((marked) => reader.terms(marked)), { queue: queueField(object, kind, reader) }];
  const common = commonOf(object, served, session);
  const [status, roles] = [statusOf(kind, object), rolesOf(kind, object)];
  const jobId = session.marks.submittedAs(metadata.name, metadata.annotations?.[SUBMITTED]);
  const classPath = priorityClassPathOf(kind, object, roles);
  const priorityClass = classPath && textAt(object, classPath);
  reader.try(() => checkDeclared(kind, object, roles));
  if (jobId === undefined) reader.try(() => checkOneQueue(kind, object));
  const isHalted =
    isSuspended(kind, object) || (kind.stop !== undefined && valueAt(object, kind.stop.field) !== undefined);
  const hasFlag = kind.suspend !== undefined && !(kind.suspendExcludes && valueAt(object, kind.suspendExcludes));
  return {
    type: "job",
    ...common,
    kind,
    version: Number(metadata.resourceVersion),
    generation: metadata.generation,
    labels: metadata.labels,
    described: hasEnded(status) ? undefined : { spec: valueAt(object, ["spec"]) },
    status,
    finished: finishedPodsOf(kind, object),
    orphansPods: common.isDeleting && (metadata.finalizers?.includes("orphan") ?? false),
    isSuspended: isSuspended(kind, object),
    isLeftSuspended: isLeftSuspended(kind, object),
    // An owner that Muster does not know may undo the suspension, and that must not undo the stop.
    isStopped: (isHalted || common.owner !== undefined) && metadata.annotations?.[STOPPED] !== undefined,
    canSuspend: hasFlag && (!kind.suspendNeeds || valueAt(object, kind.suspendNeeds) === true),
    canBePreempted: hasFlag && !kind.hasChildren,
    jobId,
    scheduler: schedulerOf(object, kind, session.options.schedulerNames),
    replicas: Object.fromEntries(roles.map(({ name, replicas }) => [name, replicas])),
    roles: placedByMuster(object, roles, session.options.schedulerNames),
    asked: reader.try(() => gangAskedBy(kind, object)),
    gangs: [...new Map(gangs.map((gang) => [keyOf("", gang), gang])).values()],
    terms: [...terms, reader.terms(metadata)].reduce(mergeTerms, { priorityClass }),
    topology: reader.try(() => topologyOf(kind, object, roles)),
    fault: reader.fault,
  };
}

/** A number that the root asks for holds for the object that runs its pods too. */
export function askedOf(root: JobObjectView, maker: JobObjectView): AskedGang | undefined {
  return typeof root.asked === "number" ? root.asked : maker.asked;
}

/** A gang must not wait for pods that go to another scheduler. If no role names Muster, a webhook does so for them. */
function placedByMuster(object: AnyObject, roles: readonly PodRole[], ours: readonly string[]): PodRole[] {
  const named = ({ template, path }: PodRole): string =>
    textAt(object, [...(template ? [...template, "spec"] : path), "schedulerName"]) ?? DEFAULT_SCHEDULER;
  const explicit = roles.filter((role) => ours.includes(named(role)));
  return explicit.length > 0 ? explicit : roles.filter((role) => named(role) === DEFAULT_SCHEDULER);
}

function queueField(object: AnyObject, { queue: path }: JobKind, reader: DeclarationReader): string | undefined {
  const written = path && textAt(object, path);
  if (!path || written === undefined || written === "default") return undefined;
  return reader.try(() => readQueue(formatPath(path), withoutRoot(written)));
}

function schedulerOf(object: AnyObject, kind: JobKind, ours: readonly string[]): JobObjectView["scheduler"] {
  const paths = [
    ["spec", "schedulerName"],
    ...podSitesOf(kind, object).map(({ at, schedulerName }) => [...at, ...schedulerName]),
    ...overridesOf(kind, object),
  ];
  const names = paths.flatMap((path) => textAt(object, path) ?? []);
  if (names.some((name) => ours.includes(name)) || object.metadata.labels?.[QUEUE] !== undefined) return "muster";
  return names.length > 0 ? "other" : undefined;
}
