import type { StorageOffer } from "../../model/storage.ts";
import type { NodeInfo } from "../nodes/node.ts";
import { reaches } from "../rules/node-rules.ts";
import { insertSorted, removeFrom } from "../structures/sorted.ts";

/** Stands for the label of the offers that name no value of any. */
const ANYWHERE = "";

/** One storage class's offers, by a label that their nodes must have, since most are for one node or one zone. */
export class OfferIndex {
  /** The offers by label and then by its value, smallest first. */
  readonly #filed = new Map<string, Map<string, StorageOffer[]>>();
  readonly all = new Set<StorageOffer>();

  add(offer: StorageOffer): void {
    this.all.add(offer);
    for (const list of this.#listsOf(offer)) insertSorted(list, offer, compareOffers);
  }

  delete(offer: StorageOffer): void {
    this.all.delete(offer);
    for (const list of this.#listsOf(offer)) removeFrom(list, offer);
    const { key, values } = filingOf(offer);
    const byValue = this.#filed.get(key);
    for (const value of values) if (byValue?.get(value)?.length === 0) byValue.delete(value);
  }

  /** Returns the smallest offer that the node can reach and that `accepts` takes. */
  smallest(node: NodeInfo, accepts: (offer: StorageOffer) => boolean): StorageOffer | undefined {
    let best: StorageOffer | undefined;
    for (const [key, byValue] of this.#filed) {
      const offers = byValue.get(key === ANYWHERE ? ANYWHERE : (node.label(key) ?? ANYWHERE));
      const found = offers?.find((offer) => accepts(offer) && reaches(node, offer.reach));
      if (found && (!best || compareOffers(found, best) < 0)) best = found;
    }
    return best;
  }

  #listsOf(offer: StorageOffer): StorageOffer[][] {
    const { key, values } = filingOf(offer);
    const byValue = this.#filed.get(key) ?? new Map<string, StorageOffer[]>();
    this.#filed.set(key, byValue);
    return [...new Set(values)].map((value) => {
      const list = byValue.get(value) ?? [];
      byValue.set(value, list);
      return list;
    });
  }
}

function filingOf({ reach }: StorageOffer): { key: string; values: readonly string[] } {
  const [term] = reach.find(({ length }) => length === 1) ?? [];
  const named = term?.labels.find(({ operator }) => operator === "In");
  return named ? { key: named.key, values: named.values ?? [] } : { key: ANYWHERE, values: [ANYWHERE] };
}

function compareOffers(a: StorageOffer, b: StorageOffer): number {
  if (a.size !== b.size) return a.size < b.size ? -1 : 1;
  return a.id < b.id ? -1 : Number(a.id > b.id);
}
