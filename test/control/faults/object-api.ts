import type {
  GroupStatus,
  ObjectActions,
  ObjectChange,
  ObjectRef,
  ObjectRefusal,
  Submission,
} from "../../../src/executors/pods.ts";
import type { Connection } from "./connection.ts";
import { isDormant, type JobObject, NAMESPACE, newsOfObject, newsOfPodGroup, wantsPods } from "./job-object.ts";
import type { Operator } from "./operator.ts";
import type { Scene } from "./scene.ts";
import { type Extension, NEEDS } from "./shaky-cluster.ts";

/** How long the placeholder of a submitted object is kept. Its manifest says so as `pendingTtl`. */
export const PENDING_TTL_MS = 20_000;

/** The part of the executor through which Muster makes and changes an operator's objects. */
export class ObjectApi implements Extension {
  constructor(
    private readonly scene: Scene,
    private readonly operator: Operator,
  ) {}

  list(): object[] {
    const { objects } = this.operator;
    return [...objects.filter(({ isGone }) => !isGone).flatMap(newsOfObject), ...objects.flatMap(newsOfPodGroup)];
  }

  executorFor(connection: Connection): { objects: ObjectActions } {
    const reported = async <Result>(act: () => Result): Promise<Result> => {
      const result = await connection.request(act);
      await connection.caughtUp();
      return result;
    };
    const objects: ObjectActions = {
      namespace: NAMESPACE,
      whyNot: () => undefined,
      groups: () => undefined,
      priorityClassOf: () => undefined,
      needs: () => new Map(),
      podSets: (uid) =>
        [this.#find(uid) ?? []]
          .flat()
          .map(({ size }) => ({ name: "worker", replicas: size, needed: size, needs: NEEDS[1] })),
      create: (submission) => reported(() => this.#create(submission, connection)),
      find: () => reported(() => this.scene.note("Muster looks for an object that it may have made")),
      change: (ref, change) => reported(() => this.#change(ref, change, connection)),
      remove: (_, refs) => connection.request(() => this.#remove(refs)),
      showGroup: (id, status) => connection.deliver(() => this.#showGroup(id, status)),
    };
    return { objects };
  }

  #create({ jobId, object }: Submission, connection: Connection): ObjectRefusal | undefined {
    const { scene, operator } = this;
    if (operator.objects.some((each) => each.jobId === jobId && !each.isGone)) {
      return void scene.note("Muster asks again for an object that it has made");
    }
    if (operator.cluster.network.fails(6)) {
      scene.note("a cluster refuses to make an object");
      return { type: scene.chance.pick(["refused", "refused", "invalid"]), message: "a webhook said no" };
    }
    operator.add({
      work: scene.work.get(object.metadata.name),
      jobId,
      size: object.spec.pytorchReplicaSpecs.Worker.replicas,
      priority: 0,
      timeoutMs: PENDING_TTL_MS,
      canSuspend: true,
      admittedAtMs: scene.clock.now(),
      wasOverruled: !connection.isOpen,
    });
  }

  #change({ uid }: ObjectRef, change: ObjectChange, connection: Connection): ObjectRefusal | undefined {
    const { scene, operator } = this;
    const object = this.#find(uid);
    if (!object) return undefined;
    // The request of a dead server may arrive after a later one.
    object.wasOverruled ||= !connection.isOpen;
    if (change === "stop") {
      scene.note("Muster stops an object");
      object.wasStoppedLate = !connection.isOpen;
      return void operator.edit(object, object.canSuspend ? { isSuspended: true, isStopped: true } : { isGone: true });
    }
    if (operator.cluster.network.fails(6)) {
      scene.note("a cluster refuses to change an object");
      object.wasOverruled = true;
      return { type: "refused", message: "a webhook said no" };
    }
    if (change === "preempt" || change === "readmit") return this.#requeue(object, change === "preempt");
    const isSuspended = change === "suspend";
    object.isPreempted &&= isSuspended;
    object.wasSteered = true;
    if (isSuspended === Boolean(object.isSuspended)) return undefined;
    scene.note(isSuspended ? "Muster suspends an object" : "Muster resumes an object");
    operator.edit(object, { isSuspended, isStopped: false });
  }

  #requeue(object: JobObject, isPreempted: boolean): ObjectRefusal | undefined {
    if (isPreempted && object.isSuspended) {
      return object.isPreempted ? undefined : { type: "refused", message: "it is suspended already" };
    }
    if (!isPreempted && !object.isPreempted) return undefined;
    this.scene.note(isPreempted ? "Muster suspends an object to requeue it" : "Muster resumes an object in its turn");
    this.operator.edit(object, { isSuspended: isPreempted, isPreempted });
  }

  #remove(refs: readonly ObjectRef[]): void {
    for (const object of refs.flatMap(({ uid }) => this.#find(uid) ?? []).filter(isDormant)) {
      this.scene.note("Muster removes an object");
      this.operator.edit(object, { isGone: true });
    }
  }

  #showGroup(id: string, { phase }: GroupStatus): void {
    const object = this.operator.objects.find(({ podGroup }) => podGroup?.uid === id);
    if (!object || phase === object.podGroup.phase) return;
    if (phase === "admitted" && object.pods.length === 0 && wantsPods(object))
      object.admittedAtMs = this.scene.clock.now();
    if (phase === "waiting") object.admittedAtMs = undefined;
    this.operator.setPodGroup(object, { uid: id, phase });
  }

  #find(uid: string): JobObject | undefined {
    return this.operator.objects.find((object) => object.uid === uid && !object.isGone);
  }
}
