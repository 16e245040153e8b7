import { randomBytes } from "node:crypto";
import { PODS } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import { GPU, isShare } from "../../../model/gpus.ts";
import { UNIT } from "../../../model/quantity.ts";
import type { Controller } from "../../../runtime/controller.ts";
import type { GroupSpec } from "../../contract.ts";
import { controllerIn } from "../background.ts";
import type { ClusterCache } from "../cache/cluster-cache.ts";
import type { PodView } from "../cache/pod-view.ts";
import { DEMAND_LABEL } from "../marks.ts";
import { showUnscheduled, UNSCHEDULABLE } from "../observed/wait-notices.ts";
import { inParallel } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import type { JobClaims } from "./claims.ts";
import { groupDraft, namespaceOf } from "./pod-draft.ts";
import { podOwners } from "./pod-owner.ts";
import { withTemplate } from "./template.ts";

interface JobDemand {
  readonly groups: readonly { readonly group: GroupSpec; readonly count: number }[];
  readonly message: string;
}

const MOST_FOR_A_JOB = 1000;
const MOST_IN_ALL = 5000;
const WIDTH = 4;
const CLOSE_TIMEOUT_MS = 2000;

/** Shows an autoscaler what nodes are lacking, by pods that are unschedulable and are never bound. */
export class AutoscalerDemand {
  readonly #demands = new Map<string, JobDemand>();
  /** The pods that show demand, by job and then by name. */
  readonly #pods = new Map<string, Map<string, PodView>>();
  /** This id is in every pod's name, so that the pods of an earlier connection count as unwanted. */
  readonly #connection = randomBytes(3).toString("hex");
  readonly #jobs: Controller<string>;

  constructor(
    private readonly session: ClusterSession,
    private readonly cache: ClusterCache,
    private readonly claims: JobClaims,
  ) {
    this.#jobs = controllerIn(session, {
      workers: 2,
      backoff: { firstMs: 500, longestMs: 60_000 },
      reconcile: (jobId) => this.#converge(jobId),
      onError: (job, error) =>
        session.log.warn({ job, cause: messageOf(error) }, "cannot show demand to the autoscaler"),
    });
  }

  show(jobId: string, groups: JobDemand["groups"], message: string): void {
    if (groups.some(({ count }) => count > 0)) this.#demands.set(jobId, { groups: groups.map(inWholeGpus), message });
    else if (!this.#demands.delete(jobId)) return;
    this.#jobs.add(jobId);
    // Other jobs may now use this job's share of the cap on pods.
    if (!this.#demands.has(jobId)) for (const other of this.#demands.keys()) this.#jobs.add(other);
  }

  put(jobId: string, pod: PodView, isGone: boolean): void {
    const pods = this.#podsOf(jobId);
    if (!isGone && !pod.isTerminating) pods.set(pod.name, pod);
    else if (pods.get(pod.name)?.uid === pod.uid) pods.delete(pod.name);
    if (pods.size === 0) this.#pods.delete(jobId);
    // The job is reconciled later, so that a whole list of pods is in first.
    queueMicrotask(() => this.#jobs.add(jobId));
  }

  /**
   * Deletes all the pods that show demand. Those that cannot be deleted in a moment are left to the next connection.
   */
  async withdraw(): Promise<void> {
    const signal = AbortSignal.timeout(CLOSE_TIMEOUT_MS);
    const pods = [...this.#pods.values()].flatMap((byName) => [...byName.values()]);
    this.#pods.clear();
    await inParallel(pods, (pod) => this.session.client.delete(PODS, pod, { signal })).catch(() => {});
  }

  async #converge(jobId: string): Promise<void> {
    const { session } = this;
    const { client, signal } = session;
    const wanted = this.#wanted(jobId);
    const message = this.#demands.get(jobId)?.message ?? "";
    const remove = async (pod: PodView): Promise<void> => {
      await client.delete(PODS, pod, { signal });
      this.put(jobId, pod, true);
    };
    const ensure = async ([name, group]: [string, GroupSpec]): Promise<void> => {
      if (!this.#demands.has(jobId)) return;
      const pod = this.#pods.get(jobId)?.get(name) ?? (await this.#create(name, group));
      if (pod.scheduled?.reason === UNSCHEDULABLE) return;
      const marked = await showUnscheduled(session, pod, UNSCHEDULABLE, message);
      if (this.#pods.get(jobId)?.get(name) === pod) this.put(jobId, this.cache.viewOf(marked), false);
    };
    const unwanted = [...(this.#pods.get(jobId)?.values() ?? [])].filter(({ name }) => !wanted.has(name));
    await inParallel(unwanted, remove, WIDTH);
    await inParallel([...wanted], ensure, WIDTH);
  }

  async #create(name: string, group: GroupSpec): Promise<PodView> {
    const { client, signal } = this.session;
    // An autoscaler would do nothing for a pod whose claim does not exist.
    const claims = this.claims.existing(group);
    // A submitted object may not say its image, and this pod never runs.
    const { metadata, spec } = groupDraft(this.session, { ...group, image: group.image ?? "none" }, claims);
    // A template may mount the job's volumes in further containers, and a mount without its volume is invalid.
    const standIns = (group.volumes ?? []).flatMap(({ name }) =>
      name && !claims.has(name) ? { name, emptyDir: {} } : [],
    );
    const labels = { ...metadata.labels, [DEMAND_LABEL]: "true" };
    const ownerReferences = await podOwners(this.session, this.cache, namespaceOf(this.session, group));
    const draft = {
      metadata: { ...metadata, name, labels, ownerReferences },
      spec: withTemplate(spec, { volumes: standIns }),
    };
    const made = this.cache.viewOf(await client.create(PODS, draft, { background: true, signal }));
    const pods = this.#podsOf(group.jobId);
    const pod = pods.get(name) ?? made;
    pods.set(name, pod);
    return pod;
  }

  /** Returns the pods that a job should have within the caps. The jobs that showed demand first are served first. */
  #wanted(jobId: string): Map<string, GroupSpec> {
    let remaining = MOST_IN_ALL;
    for (const [other, { groups }] of this.#demands) {
      if (other === jobId) break;
      remaining -= Math.min(
        groups.reduce((sum, { count }) => sum + count, 0),
        MOST_FOR_A_JOB,
      );
    }
    const wanted = new Map<string, GroupSpec>();
    for (const { group, count } of this.#demands.get(jobId)?.groups ?? []) {
      for (let at = 0; at < count && wanted.size < Math.min(remaining, MOST_FOR_A_JOB); at++) {
        wanted.set(`${jobId}-demand-${this.#connection}-${group.group}-${at}`, group);
      }
    }
    return wanted;
  }

  #podsOf(jobId: string): Map<string, PodView> {
    const pods = this.#pods.get(jobId) ?? new Map<string, PodView>();
    this.#pods.set(jobId, pods);
    return pods;
  }
}

/** A pod can request only whole GPUs, so one pod stands for all the tasks that would share one. */
function inWholeGpus({ group, count }: JobDemand["groups"][number]): JobDemand["groups"][number] {
  const share = group.resources.get(GPU) ?? 0n;
  if (!isShare(share)) return { group, count };
  const resources = new Map(group.resources).set(GPU, UNIT);
  return { group: { ...group, resources }, count: Math.ceil(count / Number(UNIT / share)) };
}
