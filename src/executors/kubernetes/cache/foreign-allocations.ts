import { isDeepStrictEqual } from "node:util";
import { PODS } from "../../../kube/index.ts";
import type { ForeignWork } from "../../pods.ts";
import { markPreempted } from "../observed/preemption-mark.ts";
import type { ClusterSession } from "../session.ts";
import type { PodView } from "./pod-view.ts";

interface Entry {
  readonly pod: PodView;
  readonly work: ForeignWork;
  /** True if the pod is only nominated for its node, and a pod of a higher priority has taken its place. */
  readonly isPassed?: boolean;
}

/**
 * Reports foreign allocations: the resources of pods that are on a node, or that another scheduler is making room for
 * there, and that Muster accounts for in no other way.
 */
export class ForeignAllocationReporter {
  readonly #reported = new Map<string, Entry>();

  constructor(private readonly session: ClusterSession) {}

  put(pod: PodView): void {
    const work = this.#workOf(pod);
    if (!work) return this.remove(pod);
    const before = this.#reported.get(pod.uid);
    const isSame =
      before?.work.needs === work.needs && isDeepStrictEqual({ ...before.work, needs: 0 }, { ...work, needs: 0 });
    this.#reported.set(pod.uid, { pod, work, isPassed: isSame && before.isPassed });
    if (!isSame) this.session.report({ type: "foreignAllocation", id: pod.uid, ...work });
  }

  remove({ uid: id }: PodView): void {
    if (this.#reported.delete(id)) this.session.report({ type: "foreignAllocationGone", id });
  }

  /** Deletes a pod that gives way. One that is only nominated is left to its scheduler, which will find another node. */
  async displace(id: string, message: string): Promise<void> {
    const entry = this.#reported.get(id);
    if (!entry?.work.yields || entry.isPassed) return;
    if (entry.pod.node === undefined) {
      this.#reported.set(id, { ...entry, isPassed: true });
      return this.session.report({ type: "foreignAllocationGone", id });
    }
    await markPreempted(this.session, entry.pod, message);
    await this.session.client.delete(PODS, entry.pod);
  }

  #workOf({
    node,
    nominatedNode,
    origin,
    assessment,
    progress,
    endsAtMs,
    gracePeriodMs,
    isMirror,
  }: PodView): ForeignWork | undefined {
    const { needs } = assessment;
    const priority = needs.identity?.priority ?? 0;
    if (progress.isFinished) return undefined;
    if (node === undefined) {
      if (nominatedNode === undefined || origin.type !== "other" || endsAtMs !== undefined) return undefined;
      return { node: nominatedNode, needs, yields: { above: priority, gracePeriodMs: 0 } };
    }
    if (endsAtMs !== undefined) return { node, needs, endsAtMs };
    // Deleting the mirror of a kubelet's static pod frees nothing.
    const yields = origin.type === "other" && !isMirror && priority < this.session.options.displaceBelowPriority;
    return yields ? { node, needs, yields: { above: priority, gracePeriodMs } } : { node, needs };
  }
}
