// The PodGroups of Volcano and of the coscheduling plugin: what they request, and how their status is written.

import type { GroupDialect } from "../../../formats/dialects/gangs.ts";
import { readQueue } from "../../../formats/dialects/queues.ts";
import { readCount } from "../../../formats/dialects/values.ts";
import { listAt, mappingAt, textAt, valueAt } from "../../../formats/tree.ts";
import { type AnyObject, type Kind, namespacedKind } from "../../../kube/index.ts";
import { readQuantity } from "../../../model/quantity.ts";
import type { Amounts } from "../../../model/resources.ts";
import { quote } from "../../../model/wording.ts";
import type { Gang, GroupStatus, PlaceholderInTotal } from "../../pods.ts";
import { DeclarationReader, mergeTerms, type SchedulingTerms } from "./declaration.ts";

export const POD_GROUPS: Readonly<Record<GroupDialect, Kind>> = {
  volcano: namespacedKind("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups"),
  coscheduling: namespacedKind("scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups"),
};

const PHASES: Readonly<Record<GroupDialect, Record<GroupStatus["phase"], string>>> = {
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
  readonly priorityClass: string | undefined;
  readonly fault: string | undefined;
}

export function groupDeclarationOf(group: AnyObject, gpuResource: string): GroupDeclaration {
  const reader = new DeclarationReader();
  const field = (name: string): unknown => valueAt(group, ["spec", name]);
  const least = reader.try(() => readCount("spec.minMember", field("minMember") ?? 0, 0)) ?? 0;
  const members = reader.try(() => membersOf(group, least));
  const total = reader.try(() => totalOf(group, gpuResource));
  const timeoutMs = reader.try(() => timeoutOf(field("scheduleTimeoutSeconds")));
  const written = textAt(group, ["spec", "queue"]);
  // Volcano's CRD fills in the queue "default", so it must not hide a queue that is named elsewhere.
  const queue = written && written !== "default" ? reader.try(() => readQueue("spec.queue", written)) : undefined;
  const size = Math.max(least, 1);
  return {
    size,
    members,
    placeholder: total?.size ? { type: "total", total, pods: size, timeoutMs } : undefined,
    terms: mergeTerms({ queue }, reader.terms(group.metadata)),
    priorityClass: textAt(group, ["spec", "priorityClassName"]),
    fault: reader.fault ?? unsupportedIn(group),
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

/** Names a requirement of the group that Muster cannot enforce. */
function unsupportedIn(group: AnyObject): string | undefined {
  if (listAt(group, ["spec", "subGroupPolicy"]).length > 0) {
    return "spec.subGroupPolicy: Muster has no gangs within a gang; give each its own PodGroup";
  }
  const topology = valueAt(group, ["spec", "networkTopology"]);
  if (topology === undefined || textAt(topology, ["mode"]) === "soft") return undefined;
  return 'spec.networkTopology: Muster does not read HyperNodes; use "mode: soft", or pod affinity';
}

/** Whether a PodGroup's phase shows that no scheduler has begun to place it. */
export function isFresh(phase: string): boolean {
  return phase === "" || phase === "Pending" || phase === "Inqueue";
}

export function statusFor(dialect: GroupDialect, status: GroupStatus, now: string): { phase: string } {
  const { running, succeeded, failed, why } = status;
  const common = { phase: PHASES[dialect][status.phase], running, succeeded, failed };
  if (dialect === "coscheduling") return common;
  const isScheduled = status.phase !== "waiting" && status.phase !== "admitted";
  const condition = why ? { type: "Unschedulable", reason: why.reason, message: why.message } : { type: "Scheduled" };
  const conditions = why || isScheduled ? [{ ...condition, status: "True", lastTransitionTime: now }] : [];
  return Object.assign(common, { conditions });
}
