import { isDeepStrictEqual } from "node:util";
import type { Pod } from "../../../kube/index.ts";
import { boundOf } from "../../../model/devices/claim.ts";
import { GPU } from "../../../model/gpus.ts";
import type { Needs } from "../../../model/needs.ts";
import { type Amounts, addTo, covers } from "../../../model/resources.ts";
import type { GroupSpec } from "../../contract.ts";
import type { AllocatedLaunch } from "../../pods.ts";
import { noting } from "../cache/assessor.ts";
import type { ClusterCache } from "../cache/cluster-cache.ts";
import { TOPICS } from "../cache/topics.ts";
import { TASK_LABEL } from "../marks.ts";
import { type NeedsContext, podNeeds } from "../needs/index.ts";
import type { ClusterSession } from "../session.ts";
import type { JobClaims } from "./claims.ts";
import { mayClaimGpus, withoutGpuClaim } from "./gpu-claim.ts";
import { groupDraft } from "./pod-draft.ts";
import type { PodDraft } from "./template.ts";

/** What admission made of a group's pods. */
interface Admitted {
  readonly pod: PodDraft;
  /** The most that any of those pods requested, other than through claims. */
  readonly resources: Amounts;
}

/** A gang's pod is admitted, then its claim is made, then that is bound: each can change its needs once. */
const MOST_CHANGES_IN_A_ROW = 4;

/** Predicts what the pods of a group will need, and learns where admission makes them need something else. */
export class GroupNeeds {
  /** The results of admission, by job and then by group. */
  readonly #admitted = new Map<string, Map<string, Admitted>>();
  readonly #changesInARow = new Map<string, number>();
  /** The topics that a prediction has depended on since they last changed. */
  readonly #topics = new Set<string>();
  /** A context whose answers are followed: when one changes, the jobs are told that their needs may have. */
  readonly context: NeedsContext;
  /** Counts the times that they have been told. */
  changes = 0;

  constructor(
    private readonly session: ClusterSession,
    cache: ClusterCache,
    private readonly claims: JobClaims,
  ) {
    this.context = noting(cache.context, (topic) => this.#topics.add(topic));
  }

  of(group: GroupSpec): Needs {
    const { names, drafts } = this.claims.planned(group);
    const claim: NeedsContext["claim"] = (namespace, name) =>
      this.context.claim(namespace, name) ?? drafts.find(({ metadata }) => metadata.name === name);
    const admitted = this.#admitted.get(group.jobId)?.get(keyOf(group));
    const needs = this.#needsOf(admitted?.pod ?? groupDraft(this.session, group, names), group, {
      ...this.context,
      claim,
    });
    // Like jobs have one copy of what they request, and share all that the scheduler works out from that copy.
    const isAsRequested = covers(needs.resources, group.resources) && covers(group.resources, needs.resources);
    if (!admitted) return isAsRequested ? Object.assign(needs, { resources: group.resources }) : needs;
    const resources = new Map(admitted.resources);
    addTo(resources, claimedBy(needs));
    return { ...needs, resources };
  }

  /** Whether the task's allocation still suits it, as far as can be told with no pod. */
  isCurrent(task: AllocatedLaunch): boolean {
    return suits(task.allocation, this.of(task));
  }

  /** Whether the task's allocation suits the pod as it was admitted. If not, `of` now answers for such a pod. */
  accepts(task: AllocatedLaunch, admitted: Pod): boolean {
    const pod = withoutGpuClaim(asAnyOfItsGroup(admitted), task, this.context.gpuResource);
    const needs = this.#needsOf(pod, task, this.context);
    if (suits(task.allocation, needs)) return true;
    const groups = this.#admitted.get(task.jobId) ?? new Map<string, Admitted>();
    const resources = new Map(groups.get(keyOf(task))?.resources);
    for (const [name, amount] of unclaimed(needs))
      if (amount > (resources.get(name) ?? 0n)) resources.set(name, amount);
    this.#admitted.set(task.jobId, groups.set(keyOf(task), { pod, resources }));
    return false;
  }

  /** Reports that a job must be placed anew. If that keeps happening it throws, so that the job backs off. */
  changed(jobId: string): void {
    const changes = (this.#changesInARow.get(jobId) ?? 0) + 1;
    this.#changesInARow.set(jobId, changes);
    this.session.report({ type: "needsChanged", jobId });
    if (changes <= MOST_CHANGES_IN_A_ROW) return;
    throw new Error("each time its pods are admitted, they need something other than the room that is held");
  }

  settled(jobId: string): void {
    this.#changesInARow.delete(jobId);
  }

  topicChanged(topic: string, jobId?: string): void {
    const wasAsked = this.#topics.delete(topic);
    if (!wasAsked && jobId === undefined && topic !== TOPICS.devices) return;
    this.changes++;
    this.session.report({ type: "needsChanged", jobId });
  }

  forget(jobId: string): void {
    this.#admitted.delete(jobId);
    this.#changesInARow.delete(jobId);
  }

  #needsOf(pod: PodDraft, group: GroupSpec, context: NeedsContext): Needs {
    return podNeeds(pod, context, group.resources.has(GPU) && mayClaimGpus(pod, context.gpuResource)).needs;
  }
}

function claimedBy({ rules }: Needs): Amounts {
  return boundOf(rules?.deviceClaims ?? [], "least");
}

/** A task that shares another's claim is allocated less than the claim needs. */
function unclaimed(needs: Needs): Amounts {
  const resources = new Map(needs.resources);
  addTo(resources, claimedBy(needs), -1);
  return resources;
}

function keyOf({ group, swarm }: GroupSpec): string {
  return swarm?.revision ?? group;
}

function suits(allocation: Needs, needs: Needs): boolean {
  // Rules are compared through JSON, since they may have been copied that way, and lost what was undefined.
  // These rules follow from the job's other tasks and attempts, and from no field of its pod.
  const ofJob = { near: undefined, avoidedNodes: undefined };
  const plain = ({ rules }: Needs): unknown => JSON.parse(JSON.stringify({ ...rules, ...ofJob }));
  return covers(allocation.resources, unclaimed(needs)) && isDeepStrictEqual(plain(allocation), plain(needs));
}

function asAnyOfItsGroup({ metadata, spec }: Pod): PodDraft {
  const { [TASK_LABEL]: _, ...labels } = metadata.labels ?? {};
  // Each pod has its own claim for an ephemeral volume or a template. With no UID it is read as a draft, which has none.
  const hasOwnClaims = spec.volumes?.some(({ ephemeral }) => ephemeral) || spec.resourceClaims?.length;
  return {
    metadata: { namespace: metadata.namespace, uid: hasOwnClaims ? undefined : metadata.uid, labels },
    spec: { ...spec, nodeName: undefined },
  };
}
