// What the admission webhook makes of an object that is being created, or that got in without it. It never refuses one.

import {
  isLeftSuspended,
  isSuspended,
  type JobKind,
  type JobKinds,
  jobKindOf,
  KUEUE_QUEUE,
  POD,
  podSitesOf,
  retargetPods,
  withSuspend,
} from "../../formats/kinds/index.ts";
import { withJobSetLabels } from "../../formats/kinds/train-job.ts";
import { listAt, textAt, valueAt } from "../../formats/tree.ts";

export interface Policy {
  readonly namespaces: readonly string[];
  readonly exceptNamespaces: readonly string[];
  /** The scheduler name that the webhook writes into pods. */
  readonly schedulerName: string;
  /** Any other names that Muster answers to. */
  readonly schedulerNames: readonly string[];
  readonly kinds?: JobKinds;
}

interface Admission {
  readonly operation: string;
  readonly namespace: string;
  readonly object?: unknown;
  readonly oldObject?: unknown;
}

export interface ReviewVerdict {
  readonly object: unknown;
  readonly warning?: string;
}

/** The cluster must be able to start the pods of these namespaces, Muster's among them, while Muster is down. */
const SYSTEM_NAMESPACES = /^(kube-.*|muster)$/;
const DEFAULT_SCHEDULER = "default-scheduler";

export function review({ operation, namespace, object, oldObject }: Admission, policy: Policy): ReviewVerdict {
  const kind = jobKindOf(object, policy.kinds);
  const isNew = operation === "CREATE";
  // After creation, a pod's scheduler is fixed, and a job that has been suspended was meant to be.
  if (!kind || !(isNew || (isLeftSuspended(kind, oldObject) && isSuspended(kind, object)))) return { object };
  if (SYSTEM_NAMESPACES.test(namespace) || policy.exceptNamespaces.includes(namespace)) return { object };
  const owner = jobKindOf(controllerOf(object), policy.kinds);
  // A JobSet, for one, suspends and resumes its Jobs itself. The children of a Workflow are jobs of their own.
  const isPart = kind !== POD && owner !== undefined && !owner.hasChildren;
  if (isMustersOwn(object) || (kind === POD ? isSystemPod(object) : isPart && !owner.hasRuntime)) return { object };
  const queue = textAt(object, ["metadata", "labels", KUEUE_QUEUE]);
  const isChosen = kind === POD && (policy.namespaces.includes(namespace) || policy.namespaces.includes("*"));
  if (queue === undefined && !isChosen) return { object };

  const named = schedulersOf(kind, object).filter((name) => name !== DEFAULT_SCHEDULER);
  const other = named.find((name) => name !== policy.schedulerName && !policy.schedulerNames.includes(name));
  if (other !== undefined) {
    const warning = queue && `it names the scheduler ${other.slice(0, 63)}, so Muster leaves it as it is`;
    return { object, warning };
  }
  // A job's templates cannot change their scheduler, but the label brings each of its pods here.
  const schedulerName = isNew ? (named[0] ?? policy.schedulerName) : undefined;
  const labels: Record<string, string> = queue === undefined ? {} : { [KUEUE_QUEUE]: queue };
  // A TrainJob has no templates, so its label brings its JobSet here.
  const aimed = kind.hasRuntime
    ? withJobSetLabels(object, labels)
    : retargetPods(kind, object, { schedulerName, labels });
  // Kueue would resume the job when its turn came. Under Muster it is resumed at once, and its pods wait.
  const isHeldForQueue = isSuspended(kind, aimed) && !isPart && !kind.schedules;
  return { object: isHeldForQueue ? withSuspend(kind, aimed, false) : aimed };
}

function isMustersOwn(object: unknown): boolean {
  const label = (key: string): string | undefined => textAt(object, ["metadata", "labels", key]);
  return label("muster.dev/installation") !== undefined || label("app.kubernetes.io/name") === "muster";
}

function isSystemPod(pod: unknown): boolean {
  return (
    textAt(pod, ["spec", "nodeName"]) !== undefined ||
    /^system-(node|cluster)-critical$/.test(textAt(pod, ["spec", "priorityClassName"]) ?? "") ||
    textAt(controllerOf(pod), ["kind"]) === "DaemonSet"
  );
}

function controllerOf(object: unknown): unknown {
  return listAt(object, ["metadata", "ownerReferences"]).find((owner) => valueAt(owner, ["controller"]) === true);
}

function schedulersOf(kind: JobKind, object: unknown): string[] {
  return podSitesOf(kind, object).flatMap(({ at, schedulerName }) => textAt(object, [...at, ...schedulerName]) ?? []);
}
