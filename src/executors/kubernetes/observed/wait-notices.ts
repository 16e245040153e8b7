import { hasStatus, PODS, type Pod } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import { Alarms } from "../../../runtime/alarms.ts";
import { sleep, systemClock } from "../../../runtime/clock.ts";
import type { Controller } from "../../../runtime/controller.ts";
import type { WaitReason } from "../../pods.ts";
import { controllerIn } from "../background.ts";
import type { PodView } from "../cache/pod-view.ts";
import type { ClusterSession } from "../session.ts";
import { warnAbout } from "../warnings.ts";

/** A notice is delayed this long, since many waits are over sooner, such as the wait for the rest of a gang. */
const SETTLE_MS = 500;
/** A message is rewritten at most this often, since its numbers may change with every pass. */
const REFRESH_MS = 10_000;
/** With a rest after each pod, the workers write to at most 80 pods a second. */
const WORKERS = 4;
const REST_MS = 50;
const LONGEST_MESSAGE = 1024;

export const UNSCHEDULABLE = "Unschedulable";

interface Notice {
  why: WaitReason;
  /** What the pod's last Event was about, and when its condition was written. */
  shown?: { readonly reason: string; readonly atMs: number };
}

/** Writes on pods why they wait. It keeps only the latest notice for each pod. */
export class WaitNotices {
  readonly #notices = new Map<string, Notice>();
  readonly #writer: Controller<string>;
  readonly #due = new Alarms<string>(systemClock, (id) => this.#writer.add(id));

  constructor(
    private readonly session: ClusterSession,
    private readonly waitingPod: (id: string) => PodView | undefined,
  ) {
    this.#writer = controllerIn(session, {
      workers: WORKERS,
      backoff: { firstMs: SETTLE_MS, longestMs: 300_000 },
      reconcile: (id) => this.#write(id),
      onError: (id, error) => {
        if (!hasStatus(error, 404, 409))
          session.log.warn({ id, cause: messageOf(error) }, "cannot say why a pod waits");
      },
    });
    session.signal.addEventListener("abort", () => this.#due.clear());
  }

  show(id: string, why: WaitReason): void {
    if (this.session.signal.aborted || !this.waitingPod(id)) return;
    const notice = this.#notices.get(id) ?? { why };
    notice.why = why;
    this.#notices.set(id, notice);
    const { shown } = notice;
    const isRefresh = shown?.reason === reasonOf(why);
    if (isRefresh) this.#due.set(id, shown.atMs + REFRESH_MS);
    else if (shown || !this.#due.has(id)) this.#due.set(id, Date.now() + SETTLE_MS);
  }

  drop(id: string): void {
    if (this.#notices.delete(id)) this.#due.set(id, undefined);
  }

  async #write(id: string): Promise<void> {
    const [notice, pod] = [this.#notices.get(id), this.waitingPod(id)];
    if (!notice || !pod) return;
    const reason = reasonOf(notice.why);
    const message = notice.why.message.slice(0, LONGEST_MESSAGE);
    if (pod.scheduled?.reason === reason && pod.scheduled.message === message) return;
    await showUnscheduled(this.session, pod, reason, message);
    const isNews = (notice.shown ?? pod.scheduled)?.reason !== reason;
    notice.shown = { reason, atMs: Date.now() };
    if (isNews && this.waitingPod(id)) await this.#announce(pod, message);
    await sleep(systemClock, REST_MS, this.session.signal);
  }

  async #announce({ name, namespace, uid }: PodView, message: string): Promise<void> {
    const warning = { tag: Date.now().toString(16), reason: "FailedScheduling", message };
    await warnAbout(this.session, { apiVersion: "v1", kind: "Pod", namespace, name, uid }, warning);
  }
}

/** Fails with 409 if the pod has changed since it was seen, so it never marks one that has been bound. */
export function showUnscheduled(session: ClusterSession, pod: PodView, reason: string, message: string): Promise<Pod> {
  const lastTransitionTime = pod.scheduled?.lastTransitionTime ?? new Date().toISOString();
  const conditions = [{ type: "PodScheduled", status: "False", reason, message, lastTransitionTime }];
  const patch = { metadata: { resourceVersion: pod.version }, status: { conditions } };
  return session.client.patch(PODS, pod, patch, { type: "strategic", subresource: "status", background: true });
}

/** Autoscalers add nodes for the reason Unschedulable, so only a pod that lacks nodes gets it. */
function reasonOf({ reason, lacksNodes }: WaitReason): string {
  if (lacksNodes) return UNSCHEDULABLE;
  return reason === UNSCHEDULABLE ? "Waiting" : reason;
}
