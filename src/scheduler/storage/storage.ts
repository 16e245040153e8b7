import { type ClaimUse, meetsAll, type Rules } from "../../model/rules.ts";
import type { StorageOffer, VolumeUse, WantedVolume } from "../../model/storage.ts";
import type { NodeInfo } from "../nodes/node.ts";
import { reaches } from "../rules/node-rules.ts";
import { OfferIndex } from "./offers.ts";

type Unbound = ClaimUse & { readonly wanted: WantedVolume };

/** One cluster's free volumes and room for new ones, and what of those tasks have been promised. */
export class Storage {
  readonly offers = new Map<string, StorageOffer>();
  readonly #byClass = new Map<string, OfferIndex>();
  /** How many claims have been promised each volume, by its offer's id. */
  readonly #taken = new Map<string, number>();
  /** The room that has been promised since the offer was made. A driver's next offer will have counted it. */
  readonly #promised = new WeakMap<StorageOffer, bigint>();
  readonly #shared = new Map<string, { readonly use: VolumeUse; tasks: number }>();

  /** Adds or replaces an offer, or withdraws it. */
  set(id: string, offer: StorageOffer | undefined): void {
    const old = this.offers.get(id);
    if (old) this.#byClass.get(old.storageClass)?.delete(old);
    if (!offer) return void this.offers.delete(id);
    const index = this.#byClass.get(offer.storageClass) ?? new OfferIndex();
    this.offers.set(id, offer);
    this.#byClass.set(offer.storageClass, index);
    index.add(offer);
  }

  /** Chooses a volume for each of a task's claims that has none. Returns undefined if one can have none there. */
  choose(node: NodeInfo, rules: Rules): VolumeUse[] | undefined {
    const chosen = this.#choose(node, rules);
    return Array.isArray(chosen) ? chosen : undefined;
  }

  /** Says which claim can have no volume on the node, in words that complete "3 nodes …". */
  whyNotOn(node: NodeInfo, rules: Rules): string | undefined {
    const unmet = this.#choose(node, rules);
    if (Array.isArray(unmet)) return undefined;
    const { provision } = unmet.wanted;
    if (!provision) return `with no free volume for the claim ${unmet.claim}`;
    return reaches(node, provision.reach) && provision.needsRoom
      ? `without the storage for the claim ${unmet.claim}`
      : `out of reach of the claim ${unmet.claim}`;
  }

  volumesToMake(node: NodeInfo, rules: Rules): number {
    return this.choose(node, rules)?.filter(({ offer }) => !offer?.volume).length ?? 0;
  }

  /** Whether some node has a free volume that would do. */
  hasVolumeFor(wanted: WantedVolume): boolean {
    for (const offer of this.#byClass.get(wanted.storageClass)?.all ?? []) if (this.#isFor(wanted, offer)) return true;
    return false;
  }

  /** Records a use, or takes it back. */
  count(use: VolumeUse, times: 1 | -1): void {
    if (use.sharedAs === undefined) return this.#take(use, times);
    const shared = this.#shared.get(use.sharedAs) ?? { use, tasks: 0 };
    shared.tasks += times;
    if (shared.tasks === (times === 1 ? 1 : 0)) this.#take(shared.use, times);
    if (shared.tasks > 0) this.#shared.set(use.sharedAs, shared);
    else this.#shared.delete(use.sharedAs);
  }

  /** Returns the uses, or else the first claim that has none. The smallest claims choose first, as in Kubernetes. */
  #choose(node: NodeInfo, { claims = [] }: Rules): VolumeUse[] | Unbound {
    const unbound = claims.filter((use): use is Unbound => use.wanted !== undefined);
    const uses: VolumeUse[] = [];
    const unmet = unbound
      .sort((a, b) => Number(a.wanted.size) - Number(b.wanted.size))
      .find((claim) => {
        const use = this.#useFor(node, claim);
        if (use) this.count(use, 1);
        return !use || !uses.push(use);
      });
    for (const use of uses) this.count(use, -1);
    return unmet ?? uses;
  }

  #useFor(node: NodeInfo, { claim, isPerTask, wanted }: Unbound): VolumeUse | undefined {
    const sharedAs = isPerTask ? undefined : claim;
    const { provision } = wanted;
    const chosen = sharedAs === undefined ? undefined : this.#shared.get(sharedAs)?.use;
    if (chosen) return reaches(node, chosen.offer?.reach ?? provision?.reach ?? []) ? { ...chosen, wanted } : undefined;
    const index = this.#byClass.get(wanted.storageClass);
    const volume = index?.smallest(node, (offer) => this.#isFor(wanted, offer));
    if (volume) return { wanted, sharedAs, offer: volume };
    if (!provision || !reaches(node, provision.reach)) return undefined;
    if (!provision.needsRoom) return { wanted, sharedAs };
    const room = index?.smallest(node, (offer) => this.#hasRoom(wanted, offer));
    return room && { wanted, sharedAs, offer: room };
  }

  #isFor(wanted: WantedVolume, { id, size, volume }: StorageOffer): boolean {
    if (!volume || this.#taken.has(id) || size < BigInt(wanted.size)) return false;
    return (
      volume.volumeMode === wanted.volumeMode &&
      volume.attributesClass === wanted.attributesClass &&
      wanted.accessModes.every((mode) => volume.accessModes.includes(mode)) &&
      meetsAll(wanted.selector ?? [], volume.labels)
    );
  }

  #hasRoom(wanted: WantedVolume, offer: StorageOffer): boolean {
    const size = BigInt(wanted.size);
    const promised = this.#promised.get(offer) ?? 0n;
    if (offer.volume || size > offer.size) return false;
    return promised === 0n || offer.room === undefined || promised + size <= offer.room;
  }

  #take({ wanted, offer }: VolumeUse, times: 1 | -1): void {
    if (!offer) return;
    if (!offer.volume)
      return void this.#promised.set(offer, (this.#promised.get(offer) ?? 0n) + BigInt(wanted.size) * BigInt(times));
    const claims = (this.#taken.get(offer.id) ?? 0) + times;
    if (claims > 0) this.#taken.set(offer.id, claims);
    else this.#taken.delete(offer.id);
  }
}
