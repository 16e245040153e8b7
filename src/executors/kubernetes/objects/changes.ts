// Suspends, resumes and stops the objects that make pods.
import { isSuspended, type JobKind, jobKindOf, withSuspend } from "../../../formats/kinds/index.ts";
import { type Mapping, valueAt, withValue } from "../../../formats/tree.ts";
import { type AnyObject, hasStatus, type Kind } from "../../../kube/index.ts";
import type { ObjectChange, ObjectRef, ObjectRefusal } from "../../pods.ts";
import { waitUntil } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { type ObjectCache, WATCH_LAG_MS } from "./object-cache.ts";
import { refusalOf } from "./refusals.ts";
import { type JobObjectView, STOPPED } from "./views.ts";

/** Without this policy, a batch Job's pods would stay after its deletion. */
export const WITH_PODS = { propagationPolicy: "Background" } as const;

/** This annotation says that the object is suspended only until its turn comes again, and what Muster has set for that. */
const PREEMPTED = "muster.dev/preempted";
const MOST_CONFLICTS = 5;

export class ObjectChanges {
  constructor(
    private readonly session: ClusterSession,
    private readonly cache: ObjectCache,
  ) {}

  /** Resolves once the watch has shown the change, so whatever is seen of the object from then on came after it. */
  async apply(ref: ObjectRef, change: ObjectChange): Promise<ObjectRefusal | undefined> {
    const [view, served] = [this.cache.get(ref.uid), this.cache.followerOf(ref)?.kind];
    if (view?.type !== "job" || !served) return undefined;
    for (let conflicts = 1; ; conflicts++) {
      try {
        return await (change === "stop" ? this.#stop(served, view) : this.#steer(served, view, change));
      } catch (error) {
        if (hasStatus(error, 404)) return undefined;
        if (!hasStatus(error, 409)) return refusalOf(error);
        if (conflicts === MOST_CONFLICTS) throw error;
      }
    }
  }

  /** The patch is for the version that was read, so that it overrides nothing that the object's user did meanwhile. */
  async #steer(served: Kind, { ref, kind }: JobObjectView, change: ObjectChange): Promise<ObjectRefusal | undefined> {
    const object = await this.session.client.find(served, ref);
    if (!object) return undefined;
    const wasPreempted = object.metadata.annotations?.[PREEMPTED] !== undefined;
    const isWanted = change === "suspend" || change === "preempt";
    if (change === "preempt" && isSuspended(kind, object)) {
      await this.#shown(object);
      return wasPreempted ? undefined : { type: "refused", message: "it is suspended already" };
    }
    if (change === "readmit" && !wasPreempted) return void (await this.#shown(object));
    const patch = change === "preempt" ? preemption(kind, object) : isWanted ? {} : endOfPreemption(kind, object);
    const exact = withValue(patch, ["metadata", "resourceVersion"], object.metadata.resourceVersion);
    const changed = await this.#shown(await this.session.client.patch(served, ref, withSuspend(kind, exact, isWanted)));
    if (isSuspended(kind, changed) === isWanted) return undefined;
    return { type: "invalid", message: `this version of ${ref.kind} cannot be suspended` };
  }

  /** An object belongs to its user, so it is deleted only if nothing less would stop it. */
  async #stop(served: Kind, { ref, kind, owner, canSuspend }: JobObjectView): Promise<undefined> {
    const { client, kinds } = this.session;
    const mark = { metadata: { annotations: { [STOPPED]: new Date().toISOString() } } };
    // A schedule or a Workflow would wait for ever for a child that is suspended.
    const maySuspend = canSuspend && !jobKindOf(owner, kinds)?.hasChildren;
    if (kind.stop)
      return void (await this.#shown(
        await client.patch(served, ref, withValue(mark, kind.stop.field, kind.stop.value)),
      ));
    // An older CRD drops the field in silence, and an operator's webhook may refuse it.
    const changed = maySuspend && (await client.patch(served, ref, withSuspend(kind, mark, true)).catch(refusalOf));
    if (isSuspended(kind, changed)) return void (await this.#shown(changed as AnyObject));
    await client.delete(served, ref, WITH_PODS);
    await this.#until(ref, ({ isDeleting }) => isDeleting);
    return undefined;
  }

  async #shown(object: AnyObject): Promise<AnyObject> {
    const { metadata } = object;
    await this.#until(metadata, ({ version }) => version >= Number(metadata.resourceVersion));
    return object;
  }

  async #until({ uid, name }: Pick<ObjectRef, "uid" | "name">, holds: (view: JobObjectView) => boolean): Promise<void> {
    const isShown = (): boolean => {
      const view = this.cache.get(uid);
      return view?.type !== "job" || holds(view);
    };
    if (!(await waitUntil(this.session, Date.now() + WATCH_LAG_MS, isShown))) {
      throw new Error(`no watch shows the change to ${name} yet`);
    }
  }
}

function preemption({ suspend = [], suspendNeeds }: JobKind, object: AnyObject): Mapping {
  const flag = suspendNeeds && valueAt(object, suspendNeeds) !== true ? suspendNeeds : undefined;
  const set = [suspend, ...(flag ? [flag] : [])].map((path) => path.join("."));
  const mark = { metadata: { annotations: { [PREEMPTED]: set.join(" ") } } };
  return flag ? withValue(mark, flag, true) : mark;
}

function endOfPreemption({ suspendNeeds: flag }: JobKind, { metadata }: AnyObject): Mapping {
  const set = metadata.annotations?.[PREEMPTED]?.split(" ");
  const mark = set ? { metadata: { annotations: { [PREEMPTED]: null } } } : {};
  return flag && set?.includes(flag.join(".")) ? withValue(mark, flag, false) : mark;
}
