import { allowsPreemption } from "../../../formats/dialects/marks.ts";
import { numberAt, textAt, valueAt } from "../../../formats/tree.ts";
import { type AnyObject, clusterKind, type Follower } from "../../../kube/index.ts";
import type { Obstacle } from "../../../model/rules.ts";
import type { PriorityClassRef } from "../../../model/schemas/job.ts";
import { quote } from "../../../model/wording.ts";
import type { ClassPriority } from "../../pods.ts";
import type { SchedulingTerms } from "../dialects/declaration.ts";
import type { ClusterSession } from "../session.ts";

interface ClassView extends ClassPriority {
  readonly isDefault: boolean;
  readonly allowsPreemption: boolean | undefined;
}

const KINDS = {
  PriorityClass: [clusterKind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses")],
  WorkloadPriorityClass: ["v1beta2", "v1beta1"].map((version) =>
    clusterKind(`kueue.x-k8s.io/${version}`, "WorkloadPriorityClass", "workloadpriorityclasses"),
  ),
};

/** The topic of the pods whose priority is read from a class. */
export const PRIORITY_TOPIC = "priority classes";

/** A cluster's PriorityClasses, and Kueue's WorkloadPriorityClasses. */
export class PriorityClasses {
  readonly #followers = new Map<string, Follower<AnyObject, ClassView>>();

  /** Resolves once both kinds have been listed, or are not served, or may not be read. */
  async start({ served }: ClusterSession, changed: () => void): Promise<void> {
    const handlers = { created: changed, updated: changed, deleted: changed, stateChanged: changed };
    for (const [kind, versions] of Object.entries(KINDS)) {
      this.#followers.set(kind, served.follow(versions, { project: viewOf, ...handlers }));
    }
    await Promise.all([...this.#followers.values()].map((follower) => follower.settled()));
  }

  /** Returns what the class gives, or else words that complete "the cluster …". */
  find({ kind, name }: PriorityClassRef): ClassPriority | string {
    const follower = this.#followers.get(kind);
    if (name === undefined) {
      // Of several defaults, admission takes the lowest.
      const defaults = [...(follower?.values() ?? [])].filter(({ isDefault }) => isDefault);
      return defaults.sort((a, b) => a.priority - b.priority)[0] ?? { priority: 0 };
    }
    const found = follower?.get({ name });
    if (found) return found;
    const named = `${kind} ${quote(name)}`;
    return follower?.fault ? `does not let Muster read the ${named}: ${follower.fault.message}` : `has no ${named}`;
  }

  /**
   * The priority that a job's terms give it. Kueue's class comes first, then the class of its PodGroup or owner, and
   * then what admission gave the pod.
   */
  resolve(terms: SchedulingTerms): ClassPriority & { readonly obstacle?: Obstacle } {
    const { workloadClass, priorityClass, podClass, priority, neverPreempts } = terms;
    // A pod keeps its priority when its class is deleted, and needs no permission to be read.
    const isAdmitted = priority !== undefined && (priorityClass ?? podClass) === podClass;
    if (workloadClass === undefined && isAdmitted) return { priority, neverPreempts };
    const kind = workloadClass === undefined ? "PriorityClass" : "WorkloadPriorityClass";
    const found = this.find({ kind, name: workloadClass ?? priorityClass });
    if (typeof found !== "string")
      return { priority: found.priority, neverPreempts: neverPreempts ?? found.neverPreempts };
    return { priority: priority ?? 0, obstacle: { reason: "PriorityClassNotFound", message: `the cluster ${found}` } };
  }

  allowsPreemption(name: string | undefined): boolean | undefined {
    return name === undefined ? undefined : this.#followers.get("PriorityClass")?.get({ name })?.allowsPreemption;
  }
}

function viewOf(object: AnyObject): ClassView {
  return {
    priority: numberAt(object, ["value"]) ?? 0,
    neverPreempts: textAt(object, ["preemptionPolicy"]) === "Never" || undefined,
    isDefault: valueAt(object, ["globalDefault"]) === true,
    allowsPreemption: allowsPreemption(object.metadata),
  };
}
