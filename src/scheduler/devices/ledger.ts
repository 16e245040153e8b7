import { type DeviceUse, WHOLE } from "../../model/devices/device.ts";
import type { Candidate } from "../../model/devices/selection.ts";

/** What is taken of one device. */
interface Taken {
  uses: number;
  /** How many of the uses are of the whole device. */
  exclusive: number;
  amount: number;
  readonly consumed: Map<string, bigint>;
  /** A device takes its counters once, however many claims share it. */
  readonly counters: DeviceUse["counters"];
}

interface SharedUse {
  readonly use: DeviceUse;
  tasks: number;
}

/** What claims have taken of one cluster's published devices. It is not by node, since several may reach one device. */
export class DeviceLedger {
  readonly #taken = new Map<string, Taken>();
  readonly #counters = new Map<string, bigint>();
  /** The uses of each claim that tasks may share, by the claim's name and then by option and device. */
  readonly #shared = new Map<string, Map<string, SharedUse>>();

  /** Returns the devices that some task has through a shared claim, or nothing if no task has it. */
  usesOf(sharedAs: string): DeviceUse[] {
    return [...(this.#shared.get(sharedAs)?.values() ?? [])].map(({ use }) => use);
  }

  isFree({ device: { id, published, partition }, use }: Candidate): boolean {
    const taken = this.#taken.get(id);
    if (!taken)
      return published.counters.every(({ id, amount, limit }) => (this.#counters.get(id) ?? 0n) + amount <= limit);
    if (taken.exclusive > 0 || !use.consumed || taken.amount + use.amount > (partition?.size ?? WHOLE)) return false;
    return Object.entries(use.consumed).every(
      ([name, amount]) =>
        (taken.consumed.get(name) ?? 0n) + BigInt(amount) <= (published.capacity.get(name)?.value ?? 0n),
    );
  }

  /** Records a use, whether or not the device is free, or takes it back. */
  count(use: DeviceUse, times: 1 | -1): void {
    if (use.claim === undefined) return;
    if (use.sharedAs === undefined) return this.#take(use, times);
    const ofClaim = this.#shared.get(use.sharedAs) ?? new Map<string, SharedUse>();
    const key = `${use.option} ${use.id}`;
    const shared = ofClaim.get(key) ?? { use, tasks: 0 };
    shared.tasks += times;
    if (shared.tasks === (times === 1 ? 1 : 0)) this.#take(shared.use, times);
    if (shared.tasks > 0) ofClaim.set(key, shared);
    else ofClaim.delete(key);
    if (ofClaim.size > 0) this.#shared.set(use.sharedAs, ofClaim);
    else this.#shared.delete(use.sharedAs);
  }

  #take({ id, amount, consumed, counters, isAdmin }: DeviceUse, times: 1 | -1): void {
    if (isAdmin) return;
    const taken = this.#taken.get(id) ?? { uses: 0, exclusive: 0, amount: 0, consumed: new Map(), counters };
    taken.uses += times;
    taken.amount += amount * times;
    if (consumed) addTo(taken.consumed, consumed, times);
    else taken.exclusive += times;
    if (taken.counters && taken.uses === (times === 1 ? 1 : 0)) addTo(this.#counters, taken.counters, times);
    if (taken.uses > 0) this.#taken.set(id, taken);
    else this.#taken.delete(id);
  }
}

function addTo(sums: Map<string, bigint>, amounts: Readonly<Record<string, string>>, times: 1 | -1): void {
  for (const [name, amount] of Object.entries(amounts)) {
    const sum = (sums.get(name) ?? 0n) + BigInt(amount) * BigInt(times);
    if (sum === 0n) sums.delete(name);
    else sums.set(name, sum);
  }
}
