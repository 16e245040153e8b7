import { isDeepStrictEqual } from "node:util";
import { PODS } from "../../../kube/index.ts";
import type { ObservedPod, Waiting } from "../../pods.ts";
import { BindInDoubt, bindPod } from "../binding.ts";
import type { Assessor } from "../cache/assessor.ts";
import type { PodView } from "../cache/pod-view.ts";
import type { End } from "../cache/progress.ts";
import { PATIENCE_MS } from "../requests.ts";
import type { Session } from "../session.ts";
import { WaitNotices } from "./wait-notices.ts";
import type { Declaration } from "./workload.ts";

interface Entry {
  view: PodView;
  reported: ObservedPod;
  /** A bind is under way, or has succeeded and may not show yet. */
  isBinding: boolean;
}

const DELETED = "its pod was deleted";

/** The pods that others make and that name Muster as their scheduler, by UID. */
export class ObservedPods {
  readonly #entries = new Map<string, Entry>();
  readonly #notices: WaitNotices;

  constructor(
    private readonly session: Session,
    private readonly assessor: Assessor,
  ) {
    this.#notices = new WaitNotices(session, (id) => {
      const entry = this.#entries.get(id);
      return entry && !entry.isBinding && !entry.view.node && !entry.reported.end ? entry.view : undefined;
    });
  }

  get(id: string): PodView | undefined {
    return this.#entries.get(id)?.view;
  }

  put(view: PodView, declaration: Declaration, isGone = false): void {
    const entry = this.#entries.get(view.uid);
    const before = entry?.reported;
    const pod = before?.end ? before : describe(view, declaration, before, isGone);
    if (isGone) this.#entries.delete(view.uid);
    else this.#entries.set(view.uid, { view, reported: pod, isBinding: entry?.isBinding ?? false });
    if (pod.node || pod.end) this.#notices.drop(view.uid);
    if (!before || !isSame(pod, before)) this.session.report({ type: "pod", pod });
  }

  async bind(id: string, node: string): Promise<void> {
    const entry = this.#entries.get(id);
    if (!entry || entry.view.node || entry.reported.end) return;
    entry.isBinding = true;
    try {
      await bindPod(this.session, this.assessor, entry.view, node, Date.now() + PATIENCE_MS);
    } catch (error) {
      const latest = this.#entries.get(id);
      if (!latest || latest.view.node) return;
      latest.isBinding = false;
      // The pod's room would be given away on a guess. A new connection starts from the truth.
      if (error instanceof BindInDoubt) this.session.report({ type: "unreachable", message: error.message });
      throw error;
    }
  }

  showWaiting(id: string, why: Waiting): void {
    this.#notices.show(id, why);
  }

  /** With the pod's own grace period. */
  async stop(pod: PodView): Promise<void> {
    if (!pod.isTerminating && !pod.progress.isFinished) await this.session.client.delete(PODS, pod);
  }
}

function describe(view: PodView, declared: Declaration, before: ObservedPod | undefined, isGone: boolean): ObservedPod {
  const { progress, assessment, node } = view;
  return {
    id: view.uid,
    name: view.name,
    namespace: view.namespace,
    needs: assessment.needs,
    workload: declared.workload,
    role: declared.role,
    image: declared.image,
    obstacle: node ? undefined : (declared.obstacle ?? assessment.obstacle),
    node,
    rawStatus: progress.rawStatus,
    // A container that restarts has a new start each time.
    startedAtMs: before?.startedAtMs ?? progress.startedAtMs,
    waiting: progress.waiting,
    end: endOf(view, isGone),
  };
}

function endOf({ progress, node, isTerminating }: PodView, isGone: boolean): End | undefined {
  // One that is being deleted can no longer be bound, however long a finalizer keeps it.
  if (!progress.isFinished && !isGone && !(isTerminating && !node)) return undefined;
  const end: End = progress.endIfGone ?? { reason: "Evicted", message: DELETED, atMs: Date.now() };
  // Muster does not run such a pod again, so for it these two say no more than that it was cut short.
  return end.reason === "Deferred" || end.message === DELETED ? { ...end, reason: "Evicted" } : end;
}

function isSame(a: ObservedPod, b: ObservedPod): boolean {
  return (
    a.node === b.node &&
    a.needs === b.needs &&
    a.rawStatus === b.rawStatus &&
    a.startedAtMs === b.startedAtMs &&
    a.end === b.end &&
    a.role === b.role &&
    a.image === b.image &&
    isDeepStrictEqual(a.workload, b.workload) &&
    isDeepStrictEqual(a.obstacle, b.obstacle) &&
    isDeepStrictEqual(a.waiting, b.waiting)
  );
}
