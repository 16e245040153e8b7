import type { Declaration } from "./declared-objects.ts";
import type { Scene } from "./scene.ts";
import type { Site } from "./site.ts";

const PROGRAM = { image: "img", command: ["work"], resources: { cpu: 1 } };
const ITEMS = ["a", "b", "c", "d"];

/** What people do directly in one cluster. Muster learns of it only by watching. */
export class Kubectl {
  /** The name of the cluster's Queue object, which may be deleted and made again. */
  readonly #queue: string;

  constructor(
    private readonly scene: Scene,
    private readonly site: Site,
  ) {
    this.#queue = `${site.cluster.name}-queue`;
  }

  startBareGang(): void {
    const { chance } = this.scene;
    const size = chance.pick([1, 2, 3]);
    const work = this.scene.addWork("set", { kind: "bare gang", queue: chance.pick(["default", "team"]), gang: size });
    this.site.operator.add({ work, size, priority: 0, timeoutMs: 0, canSuspend: false });
  }

  createObject(): void {
    const { chance } = this.scene;
    const placeholder = chance.pick([undefined, "PodGroup", "task groups"] as const);
    const size = chance.pick(placeholder ? [2, 3] : [1, 2, 3]);
    const isGang = placeholder === "PodGroup" || (!placeholder && chance.oneIn(2));
    const [queue, canSuspend] = [chance.pick(["default", "team"]), !chance.oneIn(5)];
    this.site.operator.add({
      work: this.scene.addWork("object", { kind: "object", queue, gang: isGang ? size : undefined }),
      size,
      priority: chance.pick([0, 0, 1]),
      placeholder,
      timeoutMs: chance.pick([10_000, 60_000]),
      onTimeout: chance.pick([undefined, undefined, "fail", "loosen"]),
      ttl: chance.pick([undefined, "5s"]),
      canSuspend,
      isSuspended: canSuspend && chance.oneIn(6),
    });
  }

  changeObject(): void {
    const { operator } = this.site;
    const object = this.scene.chance.pick(operator.active.filter(({ work }) => work.kind !== "bare gang"));
    if (!object) return;
    const isDeleted = !object.canSuspend || this.scene.chance.oneIn(3);
    this.scene.note(isDeleted ? "kubectl deletes an object" : "kubectl suspends or resumes an object");
    operator.edit(object, {
      wasOverruled: true,
      ...(isDeleted ? { isGone: true } : { isSuspended: !object.isSuspended }),
    });
  }

  /** The job may name the cluster's Queue object before that exists, and may wait for an earlier Job object. */
  declareJob(): void {
    const { chance } = this.scene;
    const { cluster, declared } = this.site;
    const [queue, isElastic] = [chance.pick(["default", "team", this.#queue, this.#queue]), chance.oneIn(2)];
    const replicas = chance.pick([1, 2]);
    const gang = isElastic ? undefined : replicas;
    const { name } = this.scene.addWork("declared", { kind: "declared job", queue, gang, cluster: cluster.name });
    const groups = [{ ...PROGRAM, replicas, minReplicas: isElastic ? 1 : undefined }];
    const earlier = chance.oneIn(4) ? chance.pick(declared.present.filter(({ kind }) => kind === "Job")) : undefined;
    declared.add("Job", name, { queue, groups, retries: chance.pick([0, 3]), after: earlier && [earlier.name] });
    if (queue === this.#queue && !chance.oneIn(3)) this.#declareQueue();
  }

  /** A cluster has at most one Swarm object at a time, so that it can always have all of its members in the end. */
  declareSwarm(): void {
    const { cluster, declared } = this.site;
    if (declared.present.some(({ kind }) => kind === "Swarm")) return;
    const { name } = this.scene.addWork("swarm", { kind: "declared swarm", queue: "default", cluster: cluster.name });
    declared.add("Swarm", name, { replicas: this.scene.chance.pick([1, 2]), items: ITEMS, template: PROGRAM });
  }

  editDeclared(): void {
    const declaration = this.scene.chance.pick(this.site.declared.present);
    if (declaration) this.site.declared.edit(declaration, this.#editOf(declaration));
  }

  deleteDeclared(declaration = this.scene.chance.pick(this.site.declared.present)): void {
    if (!declaration) return;
    const isRunning = this.site.cluster.running.some(({ job }) => job === declaration.name);
    if (isRunning && this.site.cluster.network.isShaky) this.scene.note("a declared object is deleted while it runs");
    this.site.declared.delete(declaration);
  }

  #declareQueue(): void {
    const { declared } = this.site;
    if (!declared.present.some(({ kind }) => kind === "Queue")) declared.add("Queue", this.#queue, this.#queueSpec());
  }

  #queueSpec(): object {
    const { chance, queueLimits } = this.scene;
    const cpu = chance.pick([2, 2, 3]);
    queueLimits.set(this.#queue, Math.max(cpu, queueLimits.get(this.#queue) ?? 0));
    return { max: { cpu }, preemption: "none" };
  }

  #editOf({ kind, spec }: Declaration): object {
    const { chance } = this.scene;
    if (kind === "Queue") return this.#queueSpec();
    if (kind === "Swarm") {
      return chance.pick([
        { replicas: chance.pick([0, 1, 2]) },
        { items: ITEMS.slice(chance.pick([0, 1, 2])) },
        { template: { ...PROGRAM, image: this.scene.newId("img") } },
      ]);
    }
    const [group] = spec.groups;
    if (group.minReplicas === undefined) return { priority: chance.pick([-1, 0]) };
    return { groups: [{ ...group, replicas: chance.pick([1, 2]) }] };
  }
}
