import { modelIn } from "../../model/gpus.ts";
import type { Ask } from "../ask.ts";
import { fits } from "../nodes/placement.ts";
import type { Pool } from "../nodes/pool.ts";
import { leavesItsModel } from "../rules/following.ts";

interface Alternative {
  readonly ask: Ask;
  readonly pool: Pool;
  readonly excess: unknown;
}

/** How much of the models that the ask names the cluster has. */
function met({ ask, pool }: Alternative): number {
  const named = [...ask.room.amounts].filter(([resource]) => modelIn(resource) !== undefined);
  return Math.min(1, ...named.map(([resource, amount]) => pool.capacity.roughly(resource) / Number(amount)));
}

/** Where a step has an ask for each GPU model, leaves out those that say nothing about why it waits. */
export function worthTelling<Option extends Alternative>(options: readonly Option[]): Option[] {
  return [...new Set(options.map(({ pool }) => pool))].flatMap((pool) => {
    const all = options.filter((option) => option.pool === pool);
    if (all.length === 1) return all;
    const open = all.filter(({ ask }) => !ask.parts.some(({ shape }) => leavesItsModel(pool, shape)));
    const real = open.filter(({ ask }) => fits(pool.emptied(), ask));
    const [first] = real;
    if (!first) return (open.length > 0 ? open : all).reduce((best, next) => (met(next) > met(best) ? next : best));
    // An ask for any model covers those after it.
    if (first.ask.gpuCaps && first === all[0]) return first.excess && real.length > 1 ? real.slice(1) : [first];
    return real;
  });
}
