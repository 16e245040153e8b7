// Binds a pod's claims to volumes, or has volumes made for them, as kube-scheduler does before it binds the pod.
import { CLAIMS, type PersistentVolumeClaim, type Pod, VOLUMES } from "../../../kube/index.ts";
import { matchesTerm } from "../../../model/rules.ts";
import type { VolumeUse } from "../../../model/storage.ts";
import { quote } from "../../../model/wording.ts";
import type { PodGrant } from "../../pods.ts";
import type { ClusterCache } from "../cache/cluster-cache.ts";
import { namespaceOf } from "../needs/context.ts";
import { isUndecidedOrStale, retryUntilDecided, WRITE_TIMEOUT_MS } from "../requests.ts";
import type { ClusterSession } from "../session.ts";
import { claimNameOf, classNameOf, isBound, SELECTED_NODE } from "../volumes/needs.ts";
import { reachOfVolume } from "../volumes/reach.ts";

/** One of a pod's claims that has no volume yet. */
export class UnboundClaim {
  /** The claim's UID, once a node has been selected for it. */
  #selectedFor: string | undefined;
  /** How often a provisioner had declined the claim by then. */
  #refusals: readonly string[] = [];
  #volume: string | undefined;

  constructor(
    private readonly session: ClusterSession,
    private readonly cache: ClusterCache,
    readonly ref: { readonly namespace: string; readonly name: string },
    private readonly node: string,
    private readonly use: VolumeUse | undefined,
  ) {}

  /** Asks for the volume. Of several pods that share a claim, the first decides. */
  async request(): Promise<void> {
    const { session, cache, ref } = this;
    const attempt = async (options: { timeoutMs: number }): Promise<void> => {
      const claim = await session.client.get(CLAIMS, ref, options);
      const { metadata, spec } = claim;
      this.#refusals = cache.volumes.refusedNodes(metadata.uid);
      if (metadata.annotations?.[SELECTED_NODE]) this.#selectedFor = metadata.uid;
      if (spec.volumeName || this.#selectedFor || cache.volumes.volumeNaming(metadata)) return;
      // A claim that is bound at once needs no word from the scheduler, and one that it has not placed gets none.
      if (!this.use) return this.#checkIsBoundAtOnce(claim);
      session.leases.check();
      if (this.use.offer?.volume) return this.#take(this.use.offer.volume.name, claim, options);
      const change = { resourceVersion: metadata.resourceVersion, annotations: { [SELECTED_NODE]: this.node } };
      await session.client.patch(CLAIMS, metadata, { metadata: change }, options);
      this.#selectedFor = metadata.uid;
    };
    await retryUntilDecided(session, Date.now() + WRITE_TIMEOUT_MS, attempt, isUndecidedOrStale);
  }

  /** Whether the claim has its volume. It throws if the pod cannot have it on this node. */
  isReady(): boolean {
    const { volumes, nodes } = this.cache;
    const claim = volumes.claim(this.ref.namespace, this.ref.name);
    const node = nodes.get(this.node);
    if (!claim || claim.metadata.deletionTimestamp) throw this.#fault("was deleted");
    if (!node) throw new Error(`its node, ${this.node}, is gone`);
    const volume = isBound(claim) ? volumes.volume(claim.spec?.volumeName ?? "") : undefined;
    if (volume) {
      if (reachOfVolume(volume).every((terms) => terms.some((term) => matchesTerm(term, node)))) return true;
      throw this.#fault(`got a volume that ${this.node} cannot reach`);
    }
    const refusals = volumes.refusedNodes(this.#selectedFor);
    if (refusals.length > 0 && refusals !== this.#refusals)
      throw this.#fault("cannot be provisioned there; its provisioner asked for another node");
    if (this.#volume !== undefined && !volumes.volume(this.#volume))
      throw this.#fault(`lost the volume ${quote(this.#volume)}`);
    return false;
  }

  #checkIsBoundAtOnce(claim: PersistentVolumeClaim): void {
    const storageClass = this.cache.volumes.storageClass(classNameOf(claim));
    if (storageClass?.volumeBindingMode === "WaitForFirstConsumer")
      throw this.#fault("has changed since the pod was placed");
  }

  /** The controller of volumes completes a binding that the volume's side has begun. */
  async #take(name: string, { metadata }: PersistentVolumeClaim, options: { timeoutMs: number }): Promise<void> {
    const { client } = this.session;
    const volume = await client.get(VOLUMES, { name }, options);
    const holder = volume.spec.claimRef;
    if (holder && holder.uid !== metadata.uid) throw this.#fault(`lost the volume ${quote(name)} to another claim`);
    const { namespace, uid } = metadata;
    const claimRef = { apiVersion: "v1", kind: CLAIMS.kind, namespace, name: metadata.name, uid };
    const annotations = { "pv.kubernetes.io/bound-by-controller": "yes" };
    const change = { metadata: { resourceVersion: volume.metadata.resourceVersion, annotations }, spec: { claimRef } };
    if (!holder) await client.patch(VOLUMES, volume.metadata, change, options);
    this.#volume = name;
  }

  #fault(what: string): Error {
    return new Error(`the claim ${quote(this.ref.name)} ${what}`);
  }
}

/** Returns the pod's claims that have no volume yet, or that may have got one which its node cannot reach. */
export function unboundClaimsOf(
  session: ClusterSession,
  cache: ClusterCache,
  pod: Pod,
  { node, storage = [] }: PodGrant,
): UnboundClaim[] {
  const namespace = namespaceOf(pod);
  return (pod.spec.volumes ?? []).flatMap((volume) => {
    const name = claimNameOf(pod, volume);
    if (name === undefined) return [];
    const use = storage.find(({ wanted, sharedAs }) =>
      sharedAs ? sharedAs === `${namespace}/${name}` : wanted.name === volume.name,
    );
    const claim = cache.volumes.claim(namespace, name);
    return claim && isBound(claim) && !use ? [] : new UnboundClaim(session, cache, { namespace, name }, node, use);
  });
}
