import type { Needs } from "../../../model/needs.ts";
import type { Reporter } from "../api-connection.ts";
import type { PodView } from "./pod-view.ts";

/**
 * Reports foreign allocations: the resources of pods that are on a node and that Muster accounts for in no other way.
 */
export class ForeignAllocationReporter {
  readonly #reported = new Map<string, Needs>();

  constructor(private readonly report: Reporter) {}

  put(pod: PodView): void {
    const { uid: id, node } = pod;
    const { needs } = pod.assessment;
    if (node === undefined || pod.progress.isFinished) return this.remove(pod);
    if (this.#reported.get(id) === needs) return;
    this.#reported.set(id, needs);
    this.report({ type: "foreignAllocation", id, node, needs });
  }

  remove({ uid: id }: PodView): void {
    if (this.#reported.delete(id)) this.report({ type: "foreignAllocationGone", id });
  }
}
