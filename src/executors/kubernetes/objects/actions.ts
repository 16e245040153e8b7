import { isSuspended, type JobKind, jobKindOf, WORKFLOW, withSuspend } from "../../../formats/kinds/index.ts";
import { textAt } from "../../../formats/tree.ts";
import { type AnyObject, hasStatus, type Kind, KubeError, PODS } from "../../../kube/index.ts";
import type { Needs } from "../../../model/needs.ts";
import type {
  ForeignObject,
  GroupStatus,
  ObjectActions,
  ObjectRef,
  ObjectRefusal,
  ObjectSubmission,
} from "../../pods.ts";
import type { LogKeeper } from "../logs/keeper.ts";
import type { NeedsContext } from "../needs/index.ts";
import type { ObservedPods } from "../observed/observed-pods.ts";
import { inParallel, isInvalid, isUndecided, waitUntil } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { makeCompanions, removeCompanions } from "./companions.ts";
import { draftOf, namesOf, needsByRole } from "./drafts.ts";
import { GroupStatuses } from "./group-statuses.ts";
import { type ObjectCache, WATCH_LAG_MS } from "./object-cache.ts";
import { isDormant } from "./observed-objects.ts";
import { type JobObjectView, STOPPED, SUBMITTED } from "./views.ts";

/** Without this policy, a batch Job's pods would stay after its deletion. */
const WITH_PODS = { propagationPolicy: "Background" } as const;

/** Every way in which Muster writes to the objects that own or group pods. */
export class ObjectWrites implements ObjectActions {
  readonly namespace: string;
  readonly #cache: ObjectCache;
  readonly #statuses: GroupStatuses;

  constructor(
    private readonly session: ClusterSession,
    private readonly pods: ObservedPods,
    private readonly context: NeedsContext,
    private readonly logs: LogKeeper,
  ) {
    this.namespace = session.namespace;
    this.#cache = pods.objects.cache;
    this.#statuses = new GroupStatuses(session, this.#cache);
  }

  whyNot(object: ForeignObject): string | undefined {
    const { apiVersion, kind } = typeOf(object);
    const follower = this.#cache.followerOf({ apiVersion, kind });
    if (!follower?.kind) return `does not serve ${kind} (${apiVersion})`;
    if (hasStatus(follower.fault, 403)) return `does not let Muster watch ${follower.kind.plural}`;
    return this.session.options.schedulerNames.length === 0 ? "has no schedulerNames" : undefined;
  }

  needs(object: ForeignObject, namespace: string): ReadonlyMap<string, Partial<Needs>> {
    const kind = jobKindOf(object);
    return kind ? needsByRole(kind, object, namespace, this.context) : new Map();
  }

  async create(submission: ObjectSubmission): Promise<ObjectRefusal | undefined> {
    const kind = jobKindOf(submission.object);
    if (!kind) return { type: "invalid", message: `${typeOf(submission.object).kind} is not a kind of job` };
    if (await this.#find(submission)) return undefined;
    const refusal =
      (await makeCompanions(this.session, submission).catch(refusalOf)) ?? (await this.#make(kind, submission));
    if (refusal) await this.#giveUp(submission);
    return refusal;
  }

  async #make(kind: JobKind, submission: ObjectSubmission): Promise<ObjectRefusal | undefined> {
    const { session } = this;
    let refusal: ObjectRefusal | undefined;
    for (const name of namesOf(submission)) {
      try {
        const draft = draftOf(session, kind, submission, name);
        await this.#seen(await session.client.create(this.#kindOf(submission), draft, { strict: true }));
        return undefined;
      } catch (error) {
        refusal = refusalOf(error);
        if (!hasStatus(error, 409)) break;
        // An earlier try that got no answer may have arrived only now.
        if (await this.#find(submission)) return undefined;
      }
    }
    return refusal;
  }

  async find(submission: ObjectSubmission): Promise<void> {
    if (!(await this.#find(submission))) await this.#giveUp(submission);
  }

  async #giveUp({ jobId, namespace, companions }: ObjectSubmission): Promise<void> {
    if (companions.length > 0) await removeCompanions(this.session, jobId, namespace);
  }

  async change(ref: ObjectRef, change: "suspend" | "resume" | "stop"): Promise<ObjectRefusal | undefined> {
    const view = this.#cache.get(ref.uid);
    const kind = this.#cache.followerOf(ref)?.kind;
    if (view?.type !== "job" || !kind) return undefined;
    try {
      if (change === "stop") return await this.#stop(kind, view);
      const isWanted = change === "suspend";
      const changed = await this.session.client.patch(kind, ref, withSuspend(view.kind, {}, isWanted));
      if (isSuspended(view.kind, changed) === isWanted) return undefined;
      return { type: "invalid", message: `this version of ${ref.kind} cannot be suspended` };
    } catch (error) {
      return hasStatus(error, 404) ? undefined : refusalOf(error);
    }
  }

  async remove(jobId: string, refs: readonly ObjectRef[]): Promise<void> {
    await inParallel(refs, async (ref) => {
      const view = this.#cache.get(ref.uid);
      const kind = ref.kind === PODS.kind ? PODS : this.#cache.followerOf(ref)?.kind;
      if (!kind || (view?.type === "job" && !isDormant(view))) return;
      await inParallel(this.pods.podsOf(ref.uid), (pod) => this.logs.save({ id: pod.uid, jobId }, pod), 8);
      await this.session.client.delete(kind, ref, WITH_PODS);
      const mayBeSubmitted = view?.type === "job" ? view.jobId === jobId : kind !== PODS;
      if (mayBeSubmitted) await removeCompanions(this.session, jobId, ref.namespace);
    });
  }

  showGroup(id: string, status: GroupStatus): void {
    this.#statuses.show(id, status);
  }

  /** An object belongs to its user, so it is deleted only if nothing less would stop it. */
  async #stop(kind: Kind, view: JobObjectView): Promise<undefined> {
    const { client } = this.session;
    const mark = { metadata: { annotations: { [STOPPED]: new Date().toISOString() } } };
    // A Workflow that is suspended lets its steps run on.
    if (view.kind === WORKFLOW)
      return void (await client.patch(kind, view.ref, { ...mark, spec: { shutdown: "Terminate" } }));
    // An older CRD drops the field in silence, and an operator's webhook may refuse it.
    const patch = withSuspend(view.kind, mark, true);
    const changed = view.canSuspend && (await client.patch(kind, view.ref, patch).catch(refusalOf));
    if (!isSuspended(view.kind, changed)) await client.delete(kind, view.ref, WITH_PODS);
    return undefined;
  }

  async #find(submission: ObjectSubmission): Promise<boolean> {
    const { client, marks } = this.session;
    const { namespace, jobId } = submission;
    for (const name of namesOf(submission)) {
      const view = this.#cache.followerOf(typeOf(submission.object))?.get({ namespace, name });
      if (view?.type === "job" && view.jobId === jobId) return true;
      const found = await client.find(this.#kindOf(submission), { namespace, name }).catch((error) => {
        // An object that may not be read can hardly be made, and `create` will say so.
        refusalOf(error);
        return undefined;
      });
      if (!found || marks.submittedAs(name, found.metadata.annotations?.[SUBMITTED]) !== jobId) continue;
      await this.#seen(found);
      return true;
    }
    return false;
  }

  async #seen({ metadata: { uid, name } }: AnyObject): Promise<void> {
    const isSeen = (): boolean => this.pods.objects.isReported(uid) || this.#cache.wasDeleted(uid);
    if (!(await waitUntil(this.session, Date.now() + WATCH_LAG_MS, isSeen)))
      throw new Error(`no watch shows ${name} yet`);
  }

  /** Returns the object's kind, in the version that its manifest is written in. */
  #kindOf({ object }: ObjectSubmission): Kind {
    return { ...typeOf(object), plural: jobKindOf(object)?.plural ?? "", namespaced: true };
  }
}

function typeOf(object: ForeignObject): Pick<Kind, "apiVersion" | "kind"> {
  return { apiVersion: textAt(object, ["apiVersion"]) ?? "", kind: textAt(object, ["kind"]) ?? "" };
}

/** Turns the API server's verdict into a refusal, and throws any other error again. */
function refusalOf(error: unknown): ObjectRefusal {
  if (!(error instanceof KubeError) || isUndecided(error)) throw error;
  return { type: isInvalid(error) ? "invalid" : "refused", message: error.message };
}
