// The PodGroups of Volcano, the coscheduling plugin and Kubernetes: what they request, and how their status is written.

import type { GroupDialect } from "../../../formats/dialects/gangs.ts";
import {
  checkGroup,
  leastOf,
  queueOfGroup,
  type SubGroupPolicy,
  subGroupPoliciesOf,
  topologyOfGroup,
} from "../../../formats/dialects/pod-groups.ts";
import { readCount } from "../../../formats/dialects/values.ts";
import { listAt, mappingAt, textAt, valueAt } from "../../../formats/tree.ts";
import { type AnyObject, type Kind, namespacedKind } from "../../../kube/index.ts";
import { readQuantity } from "../../../model/quantity.ts";
import type { Amounts } from "../../../model/resources.ts";
import type { TopologyRule } from "../../../model/topology.ts";
import { quote } from "../../../model/wording.ts";
import type { Gang, GroupStatus, PlaceholderInTotal } from "../../pods.ts";
import { DeclarationReader, mergeTerms, type SchedulingTerms } from "./declaration.ts";

export const POD_GROUPS: Readonly<Record<GroupDialect, Kind>> = {
  volcano: namespacedKind("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups"),
  coscheduling: namespacedKind("scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups"),
  kubernetes: namespacedKind("scheduling.k8s.io/v1beta1", "PodGroup", "podgroups"),
};

const V1ALPHA2 = "scheduling.k8s.io/v1alpha2";

/** Each version of a dialect's PodGroup, best first. */
export function versionsOf(dialect: GroupDialect): Kind[] {
  const older = dialect === "kubernetes" ? ["scheduling.k8s.io/v1alpha3", V1ALPHA2] : [];
  return [POD_GROUPS[dialect], ...older.map((apiVersion) => ({ ...POD_GROUPS[dialect], apiVersion }))];
}

/** Kubernetes' PodGroup has no phase. This stands for its condition being true, which it then stays. */
const SCHEDULED = "Scheduled";

const PHASES: Readonly<Record<Exclude<GroupDialect, "kubernetes">, Record<GroupStatus["phase"], string>>> = {
  volcano: {
    waiting: "Pending",
    admitted: "Inqueue",
    placed: "Running",
    running: "Running",
    succeeded: "Completed",
    failed: "Completed",
  },
  coscheduling: {
    waiting: "Pending",
    admitted: "Pending",
    placed: "Scheduling",
    running: "Running",
    succeeded: "Finished",
    failed: "Failed",
  },
};

/** Volcano's controller writes `minResources` as a ResourceQuota counts, with these keys beside the requests. */
const NOT_A_REQUEST = /^(pods$|count\/|requests\.|limits\.)/;

export interface GroupDeclaration extends Omit<Gang, "name"> {
  readonly placeholder: PlaceholderInTotal | undefined;
  readonly terms: SchedulingTerms;
  readonly topology: TopologyRule | undefined;
  readonly subGroups: readonly SubGroupPolicy[];
  readonly fault: string | undefined;
}

export function groupDeclarationOf(group: AnyObject, gpuResource: string): GroupDeclaration {
  const reader = new DeclarationReader();
  const field = (name: string): unknown => valueAt(group, ["spec", name]);
  const least = reader.try(() => leastOf(group)) ?? 0;
  const members = reader.try(() => membersOf(group, least));
  const total = reader.try(() => totalOf(group, gpuResource));
  const timeoutMs = reader.try(() => timeoutOf(field("scheduleTimeoutSeconds")));
  const own = {
    queue: reader.try(() => queueOfGroup(group)),
    priorityClass: textAt(group, ["spec", "priorityClassName"]),
    neverPreempts: field("preemptionPolicy") === "Never" || undefined,
  };
  reader.try(() => checkGroup(group));
  const size = Math.max(least, 1);
  return {
    size,
    members,
    placeholder: total?.size ? { type: "total", total, pods: size, timeoutMs } : undefined,
    terms: mergeTerms(own, reader.terms(group.metadata)),
    topology: reader.try(() => topologyOfGroup(group)),
    subGroups: reader.try(() => subGroupPoliciesOf(group)) ?? [],
    fault: reader.fault,
  };
}

/** Volcano too goes by `minMember` alone if the tasks' minimums come to more. */
function membersOf(group: AnyObject, size: number): Gang["members"] {
  const counts = Object.entries(mappingAt(group, ["spec", "minTaskMember"])).map(
    ([name, count]) => [name, readCount(`spec.minTaskMember.${name}`, count, 0)] as const,
  );
  const sum = counts.reduce((all, [, count]) => all + count, 0);
  return sum > 0 && sum <= size ? Object.fromEntries(counts) : undefined;
}

function totalOf(group: AnyObject, gpuResource: string): Amounts {
  const total = new Map<string, bigint>();
  for (const [resource, written] of Object.entries(mappingAt(group, ["spec", "minResources"]))) {
    if (NOT_A_REQUEST.test(resource)) continue;
    const amount = readQuantity(String(written))?.amount;
    if (amount === undefined)
      throw new Error(`spec.minResources.${resource}: ${quote(String(written))} is not a quantity`);
    if (amount > 0n) total.set(resource === gpuResource ? "gpu" : resource, amount);
  }
  return total;
}

function timeoutOf(seconds: unknown): number | undefined {
  if (seconds === undefined || seconds === 0) return undefined;
  if (Number.isInteger(seconds) && Number(seconds) > 0) return Number(seconds) * 1000;
  throw new Error(`spec.scheduleTimeoutSeconds: ${quote(String(seconds))} is not a whole number of seconds`);
}

export function phaseOf(group: AnyObject, { apiVersion }: Kind, dialect: GroupDialect): string {
  if (dialect !== "kubernetes") return textAt(group, ["status", "phase"]) ?? "";
  const type = conditionIn(apiVersion);
  const condition = listAt(group, ["status", "conditions"]).find((each) => textAt(each, ["type"]) === type);
  return condition === undefined ? "" : textAt(condition, ["status"]) === "True" ? SCHEDULED : "Pending";
}

function conditionIn(apiVersion: string): string {
  return apiVersion === V1ALPHA2 ? "PodGroupScheduled" : "PodGroupInitiallyScheduled";
}

/** Whether a PodGroup's phase shows that no scheduler has begun to place it. */
export function isFresh(phase: string): boolean {
  return phase === "" || phase === "Pending" || phase === "Inqueue";
}

/** Returns the status to write on a PodGroup that is in the phase given, if there is anything to say. */
export function statusFor(
  { dialect, phase, ref }: { dialect: GroupDialect; phase: string; ref: Pick<Kind, "apiVersion"> },
  status: GroupStatus,
  now: string,
): object | undefined {
  const { running, succeeded, failed, why } = status;
  if (dialect === "kubernetes") {
    const isPlaced = status.phase === "placed" || status.phase === "running" || status.phase === "succeeded";
    if (phase === SCHEDULED || !(isPlaced || why)) return undefined;
    const verdict = isPlaced
      ? { status: "True", reason: SCHEDULED, message: "enough of its pods have nodes" }
      : { status: "False", reason: "Unschedulable", message: why?.message };
    return { conditions: [{ type: conditionIn(ref.apiVersion), ...verdict, lastTransitionTime: now }] };
  }
  const common = { phase: PHASES[dialect][status.phase], running, succeeded, failed };
  if (dialect === "coscheduling") return common;
  const isScheduled = status.phase !== "waiting" && status.phase !== "admitted";
  const condition = why ? { type: "Unschedulable", reason: why.reason, message: why.message } : { type: "Scheduled" };
  const conditions = why || isScheduled ? [{ ...condition, status: "True", lastTransitionTime: now }] : [];
  return Object.assign(common, { conditions });
}
