import { isOver, type JobObject, newsOfObject, newsOfPodGroup, podFieldsOf, wantsPods } from "./job-object.ts";
import type { Scene } from "./scene.ts";
import type { Pod, ShakyCluster } from "./shaky-cluster.ts";

const LAGS_MS = [0, 0, 0, 100, 500, 500, 3000];
/** A stall outlasts the shorter timeouts of placeholders. */
const STALL_MS = 25_000;

/**
 * The controller of a cluster's job objects. It acts late, and one pod at a time. It keeps an object's pods going while
 * the object is neither suspended nor over, and deletes them otherwise.
 */
export class Operator {
  readonly objects: JobObject[] = [];
  readonly #due = new Set<JobObject>();

  constructor(
    private readonly scene: Scene,
    readonly cluster: ShakyCluster,
  ) {}

  /** The objects that have pods, or will have once they are resumed. */
  get active(): JobObject[] {
    return this.objects.filter((object) => !isOver(object));
  }

  add(fields: Omit<JobObject, "uid" | "pods" | "phase">): void {
    const object: JobObject = { uid: this.scene.newId("uid"), pods: [], phase: "pending", ...fields };
    this.objects.push(object);
    this.edit(object, {});
  }

  edit(object: JobObject, changes: Partial<JobObject>): void {
    if (object.isGone) return;
    Object.assign(object, changes);
    if (!wantsPods(object)) object.admittedAtMs = undefined;
    for (const observation of newsOfObject(object)) this.cluster.network.send(observation);
    this.#wake(object);
  }

  setPodGroup(object: JobObject, podGroup: JobObject["podGroup"]): void {
    const { network } = this.cluster;
    if (!podGroup) network.send({ type: "objectGone", id: object.podGroup.uid });
    object.podGroup = podGroup;
    for (const observation of newsOfPodGroup(object)) network.send(observation);
    this.#wake(object);
  }

  /** The pod's program is through, and so is its object. A gang gets through only when all of it runs. */
  succeed(pod: Pod): void {
    const object = this.#ownerOf(pod);
    const running = object.pods.filter(({ node, end }) => node && !end);
    if (!wantsPods(object) || running.length < (object.work.gang ?? 1)) return;
    this.#conclude(object, "succeeded");
    for (const each of running) this.cluster.end(each, { exitCode: 0 });
  }

  /** The pod is replaced, unless its object has run out of retries. */
  fail(pod: Pod): void {
    const object = this.#ownerOf(pod);
    const isFatal = object.work.kind !== "bare gang" && wantsPods(object) && this.scene.chance.oneIn(2);
    if (isFatal) this.#conclude(object, "failed");
    this.cluster.end(pod, { exitCode: 1 });
  }

  #ownerOf(pod: Pod): JobObject {
    return this.objects.find(({ pods }) => pods.includes(pod));
  }

  #conclude(object: JobObject, outcome: JobObject["outcome"]): void {
    Object.assign(object, { outcome, admittedAtMs: undefined });
    if (object.work.kind !== "bare gang")
      this.scene.note(outcome === "failed" ? "an object fails" : "an object succeeds");
  }

  #wake(object: JobObject): void {
    if (this.#due.has(object)) return;
    const { clock, chance } = this.scene;
    this.#due.add(object);
    const stalls = this.cluster.network.fails(object.admittedAtMs === undefined ? 30 : 6);
    clock.after(stalls ? STALL_MS : chance.pick(LAGS_MS), () => {
      this.#due.delete(object);
      this.#reconcile(object);
    });
  }

  #reconcile(object: JobObject): void {
    const live = object.pods.filter(({ end }) => !end);
    const phase = object.outcome ?? (wantsPods(object) && live.length > 0 ? "running" : "pending");
    if (phase !== object.phase && !object.isGone) this.edit(object, { phase });
    else if (!wantsPods(object)) this.#cleanUp(object, live);
    else if (object.placeholder === "PodGroup" && !object.podGroup)
      this.setPodGroup(object, { uid: this.scene.newId("uid") });
    else this.#makePod(object, live);
  }

  #cleanUp(object: JobObject, live: readonly Pod[]): void {
    if (isOver(object) && live.some(({ node }) => node)) this.scene.note("a pod outlives its object");
    for (const pod of live) this.cluster.delete(pod);
    if (object.podGroup) this.setPodGroup(object, undefined);
  }

  #makePod(object: JobObject, live: readonly Pod[]): void {
    const { scene } = this;
    const { uid, work, size, placeholder, podGroup, admittedAtMs, timeoutMs } = object;
    const slots = Array.from({ length: size }, (_, index) => `${uid}/${index}`);
    const taken = new Set(live.map(({ slot }) => slot));
    const index = slots.findIndex((slot) => !taken.has(slot));
    if (index < 0 || (podGroup && (podGroup.phase ?? "waiting") === "waiting")) return;
    if (placeholder === "task groups" && index > 0 && !live.some(({ slot, node }) => slot === slots[0] && node)) return;

    if (object.pods.some(({ slot }) => slot === slots[index])) scene.note("an operator replaces a pod");
    if (scene.clock.now() > admittedAtMs + timeoutMs) scene.note("a pod comes after its placeholder's timeout");
    const operated = { fields: podFieldsOf(object, index), changed: () => this.#podChanged(object) };
    const pod = { id: scene.newId("pod"), job: work.name, slot: slots[index], cpu: 1, operated };
    object.pods.push(pod);
    this.cluster.add(pod);
    this.#wake(object);
  }

  #podChanged(object: JobObject): void {
    const placed = object.pods.filter(({ node }) => node);
    const isFirst = object.placeholder === "task groups" && object.pods.length === 1 && placed.length === 1;
    if (placed.length === object.size || object.pods.some(({ end }) => end)) object.admittedAtMs = undefined;
    else if (isFirst && wantsPods(object)) object.admittedAtMs = this.scene.clock.now();
    this.#wake(object);
  }
}
