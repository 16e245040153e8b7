import { messageOf } from "../../model/errors.ts";
import { checkGroup, leastOf, queueOfGroup, subGroupPoliciesOf, topologyOfGroup } from "../dialects/pod-groups.ts";
import { workloadClassOn } from "../dialects/priority.ts";
import { queueOf } from "../dialects/queues.ts";
import { timeLimitOf } from "../dialects/time-limit.ts";
import { markedAt } from "../dialects/values.ts";
import type { ManifestField } from "../foreign/field.ts";
import { textAt } from "../tree.ts";
import type { SpecDraft } from "./terms.ts";

export interface GroupTerms extends Pick<SpecDraft, "queue" | "priorityClass" | "topology" | "timeLimit"> {
  /** How many pods start together. It is 0 if the group does not say. */
  readonly least: number;
}

/** Reads a PodGroup that stands in a job's files. A fault in it is shown at the mark that names it. */
export function groupTermsOf(group: unknown, mark: ManifestField): GroupTerms {
  try {
    checkGroup(group);
    if (subGroupPoliciesOf(group).some(({ topology }) => topology)) {
      throw new Error("spec.subGroupPolicy: is read only in the cluster; create the group and its pods with kubectl");
    }
    const marked = markedAt(group, ["metadata"]);
    const [ofKueue, name] = [workloadClassOn(marked), textAt(group, ["spec", "priorityClassName"])];
    const kind = ofKueue ? "WorkloadPriorityClass" : "PriorityClass";
    return {
      least: leastOf(group),
      queue: queueOfGroup(group) ?? queueOf(marked),
      priorityClass: (ofKueue ?? name) ? { kind, name: ofKueue ?? name } : undefined,
      topology: topologyOfGroup(group),
      timeLimit: timeLimitOf(marked),
    };
  } catch (error) {
    throw mark.fault(`in its PodGroup, ${messageOf(error)}`);
  }
}

/** The terms that a PodGroup changes. Its class wins over its pods' PriorityClass, but not over Kueue's label. */
export function termsUnder(own: Partial<SpecDraft>, group: GroupTerms): Omit<GroupTerms, "least"> {
  return {
    queue: own.queue ?? group.queue,
    timeLimit: own.timeLimit ?? group.timeLimit,
    topology: group.topology ?? own.topology,
    priorityClass:
      own.priorityClass?.kind === "WorkloadPriorityClass"
        ? own.priorityClass
        : (group.priorityClass ?? own.priorityClass),
  };
}
