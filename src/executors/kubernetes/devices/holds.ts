import { isDeepStrictEqual } from "node:util";
import type { ResourceClaim } from "../../../kube/index.ts";
import type { Needs } from "../../../model/needs.ts";
import type { Reporter } from "../api-connection.ts";
import type { PodView } from "../cache/pod-view.ts";
import { UidIndex } from "../objects/uid-index.ts";
import { allocatedTo, keyOf, resultsOf } from "./allocated.ts";
import type { DeviceContext } from "./context.ts";
import { deviceId } from "./pool.ts";

/** What a pod means to the claims that are reserved for it. */
type Standing =
  /** The pod's own allocation accounts for their devices. */
  | "holds"
  /** The pod is Muster's to bind, and no bind is under way. */
  | "waits";

/**
 * Accounts for the devices of every allocated claim. Those that no pod's allocation has are reported as foreign, as they
 * are from a pod's end until its claim is released.
 */
export class DeviceHolds {
  /** Is told of a claim that is reserved for a pod which Muster is not binding after all. */
  onAbandoned: (claim: ResourceClaim) => void = () => {};
  /** The allocated claims by UID, and their UIDs by the pods that they are reserved for and by their devices. */
  readonly #claims = new Map<string, ResourceClaim>();
  readonly #byPod = new UidIndex();
  readonly #byDevice = new UidIndex();
  readonly #pods = new Map<string, Standing>();
  readonly #binding = new Set<string>();
  readonly #reported = new Map<string, { readonly node: string; readonly needs: Needs }>();
  #hasBegun = false;

  constructor(
    private readonly report: Reporter,
    private readonly context: DeviceContext,
  ) {}

  /** Called once all claims and pods have been listed. */
  begin(): void {
    this.#hasBegun = true;
    for (const uid of this.#claims.keys()) this.#review(uid);
  }

  /** Works out again what the devices that are reported count as. */
  refresh(): void {
    for (const uid of [...this.#reported.keys()]) this.#review(uid);
  }

  putClaim(claim: ResourceClaim, isGone: boolean): void {
    const { uid } = claim.metadata;
    const before = this.#claims.get(uid);
    if (before) this.#file(before, "delete");
    if (isGone || !claim.status?.allocation) this.#claims.delete(uid);
    else this.#file(claim, "add");
    this.#review(uid);
  }

  putPod(pod: PodView, isGone: boolean): void {
    const { uid, node, origin } = pod;
    const isOver = isGone || pod.progress.isFinished;
    const wasBinding = (isOver || node !== undefined) && this.#binding.delete(uid);
    const before = this.#pods.get(uid);
    // A task's devices are on its record, so they are its own from when its pod is made.
    const holds = pod.hasClaims && (node !== undefined || origin.type === "task");
    const waits =
      node === undefined &&
      (origin.type === "observed" || origin.type === "task") &&
      (pod.hasClaims || this.#byPod.has(uid));
    const standing = isOver ? undefined : holds ? "holds" : waits ? "waits" : undefined;
    if (standing) this.#pods.set(uid, standing);
    else this.#pods.delete(uid);
    if (standing !== before || wasBinding) this.#reviewThoseOf(uid);
  }

  /** Notes that Muster has begun to bind a pod, or has given that up. The note lapses once the pod has a node. */
  setBinding(uid: string, isBinding: boolean): void {
    if (isBinding) this.#binding.add(uid);
    else if (this.#binding.delete(uid) && !this.#pods.has(uid)) this.#pods.set(uid, "waits");
    this.#reviewThoseOf(uid);
  }

  isAbandonedBy(podUid: string): boolean {
    return this.#pods.get(podUid) === "waits" && !this.#binding.has(podUid);
  }

  /** Returns the ids of the devices that are allocated to any claim. */
  devices(): Iterable<string> {
    return this.#byDevice.keys();
  }

  /** Returns the allocated claims that have a device. */
  claimsOn(device: string): ResourceClaim[] {
    return this.#byDevice.get(device).flatMap((uid) => this.#claims.get(uid) ?? []);
  }

  #file(claim: ResourceClaim, change: "add" | "delete"): void {
    const { uid } = claim.metadata;
    if (change === "add") this.#claims.set(uid, claim);
    for (const consumer of claim.status?.reservedFor ?? []) this.#byPod[change](consumer.uid, uid);
    for (const result of resultsOf(claim)) this.#byDevice[change](deviceId(result), uid);
  }

  #reviewThoseOf(podUid: string): void {
    for (const uid of this.#byPod.get(podUid)) this.#review(uid);
  }

  #review(uid: string): void {
    if (!this.#hasBegun) return;
    const claim = this.#claims.get(uid);
    const consumers = claim?.status?.reservedFor ?? [];
    if (claim && consumers.some((pod) => this.isAbandonedBy(pod.uid))) this.onAbandoned(claim);
    const isHeld = consumers.some((pod) => this.#binding.has(pod.uid) || this.#pods.get(pod.uid) === "holds");
    if (!claim || isHeld) {
      if (this.#reported.delete(uid)) this.report({ type: "foreignAllocationGone", id: uid });
      return;
    }
    const as = { claim: claim.metadata.name, sharedAs: keyOf(claim.metadata) };
    const { uses, resources, node = "" } = allocatedTo(claim, as, true, this.context);
    const held = { node, needs: { resources, devices: uses, isClaim: true } };
    if (isDeepStrictEqual(held, this.#reported.get(uid))) return;
    this.#reported.set(uid, held);
    // Kubernetes releases a claim when its last pod has gone, so there is no need to preempt others for its devices.
    this.report({
      type: "foreignAllocation",
      id: uid,
      ...held,
      endsAtMs: consumers.length > 0 ? Date.now() : undefined,
    });
  }
}
