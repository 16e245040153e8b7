// What a selection finds among all of a cluster's devices, whether or not they are free or tainted.
import type { Selection } from "../../../model/devices/claim.ts";
import { candidateFor, despiteTaints } from "../../../model/devices/selection.ts";
import { selectorFor } from "../../../model/devices/selector.ts";
import { messageOf } from "../../../model/errors.ts";
import { quote } from "../../../model/wording.ts";
import type { Pool } from "./pool.ts";

/** The most steps that a selection may take over all devices, at worst. That is a second or two, once. */
const MOST_STEPS_IN_ALL = 200_000_000;

export interface Survey {
  /** The least and the most that one of the devices is charged, by resource. */
  readonly amounts: ReadonlyMap<string, readonly [least: number, most: number]>;
  /** The most of the devices that are one node's own. */
  readonly mostOnANode: number;
  readonly hasRemote: boolean;
  /** Why nothing was found, if that is more than that there is nothing. It completes "a selector of its claim …". */
  readonly error?: string;
  /** A pool that has devices which would do, if it is all that has any. */
  readonly faultyPool?: string;
}

interface Found {
  readonly devices: readonly { resource: string | undefined; amount: number; node: string | undefined }[];
  readonly error?: string;
}

/** Surveys the pools for one selection. It looks at a pool again only once that has changed. */
export class Surveyor {
  readonly #found = new WeakMap<Pool, Found>();

  constructor(readonly selection: Selection) {}

  survey(pools: ReadonlyMap<string, Pool>): Survey {
    const amounts = new Map<string, [number, number]>();
    const byNode = new Map<string | undefined, number>();
    let error = this.#whyNotEvaluated(pools);
    let faultyPool: string | undefined;
    for (const [id, pool] of error === undefined ? pools : []) {
      const found = this.#find(pool);
      error ??= found.error;
      if (pool.fault && found.devices.length > 0) faultyPool ??= `the pool ${id} ${pool.fault}`;
      for (const { resource, amount, node } of pool.fault ? [] : found.devices) {
        byNode.set(node, (byNode.get(node) ?? 0) + 1);
        if (resource === undefined) continue;
        const [least, most] = amounts.get(resource) ?? [amount, amount];
        amounts.set(resource, [Math.min(least, amount), Math.max(most, amount)]);
      }
    }
    if (byNode.size === 0) return { amounts, mostOnANode: 0, hasRemote: false, error, faultyPool };
    const hasRemote = byNode.delete(undefined);
    return { amounts, mostOnANode: [...byNode.values()].reduce((a, b) => Math.max(a, b), 0), hasRemote };
  }

  #whyNotEvaluated(pools: ReadonlyMap<string, Pool>): string | undefined {
    const devices = [...pools.values()].reduce((sum, pool) => sum + pool.devices.length, 0);
    try {
      const steps = this.selection.selectors.reduce((sum, expression) => sum + selectorFor(expression).steps, 0);
      return steps * devices > MOST_STEPS_IN_ALL
        ? `it could take too long on the cluster's ${devices} devices`
        : undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  #find(pool: Pool): Found {
    const known = this.#found.get(pool);
    if (known) return known;
    let error: string | undefined;
    const devices = pool.devices.flatMap((device) => {
      try {
        const amount = candidateFor(despiteTaints(this.selection), device)?.use.amount;
        return amount === undefined ? [] : { resource: device.resource, amount, node: device.source.access.nodeName };
      } catch (cause) {
        error ??= `on the device ${quote(device.source.name)}, ${messageOf(cause)}`;
        return [];
      }
    });
    const found = { devices, error };
    this.#found.set(pool, found);
    return found;
  }
}
