import { modelIn } from "../../model/gpus.ts";
import { leavesItsModel } from "../devices/model-choices.ts";
import type { NodePool } from "../nodes/pool.ts";
import { fits } from "../placement/place.ts";
import type { PlacementRequest } from "../requests/request.ts";

interface Alternative {
  readonly request: PlacementRequest;
  readonly pool: NodePool;
  readonly excess: unknown;
}

/** Says what part of the GPU models that the request names the cluster has. */
function met({ request, pool }: Alternative): number {
  const named = [...request.resources.amounts].filter(([resource]) => modelIn(resource) !== undefined);
  return Math.min(1, ...named.map(([resource, amount]) => pool.capacity.roughly(resource) / Number(amount)));
}

function isOnAnyModel({ request }: Alternative): boolean {
  return request.parts.every(({ shape, nodeGroups }) => shape.rules?.gpuModel === undefined && !nodeGroups);
}

/** Where a step has a request for each GPU model, leaves out those that say nothing about why it waits. */
export function relevantOptions<Option extends Alternative>(options: readonly Option[]): Option[] {
  return [...new Set(options.map(({ pool }) => pool))].flatMap((pool) => {
    const all = options.filter((option) => option.pool === pool);
    if (all.length === 1) return all;
    const open = all.filter(({ request }) => !request.parts.some(({ shape }) => leavesItsModel(pool, shape)));
    const real = open.filter(({ request }) => fits(pool.emptied(), request));
    const [first] = real;
    if (!first) return (open.length > 0 ? open : all).reduce((best, next) => (met(next) > met(best) ? next : best));
    // The last request for a prioritized list covers those before it.
    if (
      first.request.parts.some(({ shape }) => shape.rules?.deviceClaims) &&
      !first.request.modelCaps &&
      real.every(isOnAnyModel)
    )
      return [real.findLast(({ excess }) => !excess) ?? first];
    // A request for any model covers the requests after it.
    if (first.request.modelCaps && first === all[0]) return first.excess && real.length > 1 ? real.slice(1) : [first];
    return real;
  });
}
