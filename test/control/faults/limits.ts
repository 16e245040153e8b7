// The limits that must hold whenever a pod starts.
import assert from "node:assert/strict";
import type { Scene } from "./scene.ts";
import { cpuOf, type Pod } from "./shaky-cluster.ts";
import type { Site } from "./site.ts";

export class Limits {
  /** Muster has known all that is true since then, and no fault has struck. */
  calmSinceMs = Number.POSITIVE_INFINITY;
  /** Since then, neither a fault nor a preemption could take a placeholder away. */
  placeholdersSafeSinceMs = Number.POSITIVE_INFINITY;

  constructor(
    private readonly scene: Scene,
    private readonly sites: readonly Site[],
  ) {}

  check(site: Site, pod: Pod): void {
    if (pod.isStray) return;
    const running = this.sites.flatMap(({ cluster }) => cluster.running).filter(({ isStray }) => !isStray);
    const { queue, cluster = site.cluster.name } = this.scene.work.get(pod.job);
    assert.equal(site.cluster.name, cluster, `${pod.job} runs outside the cluster that declares it`);
    this.#checkRunsOnce(site, pod, running);
    const inQueue = running.filter(({ job }) => this.scene.work.get(job).queue === queue);
    assert(cpuOf(inQueue) <= (this.scene.queueLimits.get(queue) ?? Infinity), `${queue} is over its max`);
    this.#checkNode(site, pod, running);
    this.#checkPlaceholders(site);
    this.#noteStart(site, pod);
  }

  #checkRunsOnce(site: Site, pod: Pod, running: readonly Pod[]): void {
    const elsewhere = this.sites.some((other) => other !== site && other.cluster.pods.get(pod.id)?.node);
    assert(!elsewhere, `${pod.id} ran on two clusters`);
    const others = running.filter((other) => other !== pod && other.job === pod.job);
    assert(!others.some(({ slot }) => slot === pod.slot), `${pod.slot} runs twice at once`);
    const shared = others.flatMap(({ items = [] }) => items).filter((item) => pod.items?.includes(item));
    assert.deepEqual(shared, [], `two members of ${pod.job} have the same items`);
  }

  /** A foreign allocation counts only if Muster must have known of it when it chose the node. */
  #checkNode({ cluster }: Site, pod: Pod, running: readonly Pod[]): void {
    const { node, job } = pod;
    const isCalm = this.scene.clock.now() >= this.calmSinceMs;
    const { createdAtMs } = this.scene.work.get(job);
    const foreign = [...cluster.foreign].filter(
      (each) => each.node === node && (isCalm || each.reportedAtMs < createdAtMs),
    );
    if (foreign.length > 0) this.scene.note("a pod starts beside a foreign allocation");
    const taken = cpuOf([...running.filter((each) => each.node === node), ...foreign]);
    assert(taken <= cluster.capacity.get(node), `${pod.id} of ${job} overfills ${node}`);
  }

  /** The pods that an admitted object has yet to get must still fit. */
  #checkPlaceholders({ cluster, operator }: Site): void {
    const now = this.scene.clock.now();
    const admitted = operator.active.filter(
      ({ admittedAtMs, timeoutMs, onTimeout }) =>
        admittedAtMs >= this.placeholdersSafeSinceMs && now < admittedAtMs + timeoutMs && onTimeout !== "loosen",
    );
    if (admitted.length === 0) return;
    this.scene.note("a pod starts while a placeholder is checked");
    const owed = admitted.reduce((sum, { size, pods }) => sum + size - pods.filter(({ node }) => node).length, 0);
    const free = [...cluster.nodes].reduce((sum, node) => sum + cluster.freeOn(node), 0);
    assert(owed <= free, `the placeholders of ${admitted.map(({ work }) => work.name)} have been given to others`);
  }

  #noteStart({ operator }: Site, pod: Pod): void {
    const { scene } = this;
    const { kind, queue } = scene.work.get(pod.job);
    const object = pod.operated && operator.objects.find(({ pods }) => pods.includes(pod));
    if (kind !== "job") scene.note(STARTS[kind]);
    if (queue.endsWith("-queue")) scene.note("a task runs in a declared queue");
    if (object?.placeholder === "PodGroup") scene.note("a pod runs on a PodGroup's placeholder");
    if (pod.operated?.fields.member === "executor") scene.note("a pod runs on a task group's placeholder");
  }
}

const STARTS = {
  "bare gang": "a pod of a bare gang runs",
  object: "a pod of an operator's object runs",
  "submitted object": "a pod of a submitted object runs",
  "declared job": "a task of a declared job runs",
  "declared swarm": "a member of a declared swarm runs",
} as const;
