// Turns a step into alternatives for its prioritized lists, so that each can be checked against limits, and so that the
// first choice is tried on every node before the second is on any.
import { boundOf, type DeviceClaim } from "../../model/devices/claim.ts";
import { addTo } from "../../model/resources.ts";
import type { RequestPart } from "../requests/part.ts";
import type { Shape } from "../types.ts";

/** Returns the choices, best first. The last leaves it to each node which options it meets. */
export function claimChoices<Part extends RequestPart>(parts: readonly Part[]): (readonly Part[])[] {
  if (!parts.some(({ shape }) => shape.rules?.deviceClaims)) return [parts];
  const users = new Map<string | undefined, number>();
  let longest = 1;
  for (const { shape, count } of parts) {
    for (const { sharedAs, requests } of shape.rules?.deviceClaims ?? []) {
      users.set(sharedAs, (users.get(sharedAs) ?? 0) + count);
      longest = Math.max(longest, ...requests.map(({ length }) => length));
    }
  }
  const isPooled = ({ sharedAs }: DeviceClaim): boolean => sharedAs !== undefined && (users.get(sharedAs) ?? 0) > 1;
  const choice = (at: number | undefined): Part[] =>
    parts.map((part) => {
      const claims = part.shape.rules?.deviceClaims;
      if (!claims || (at === undefined && !claims.some(isPooled))) return part;
      const narrowed = claims.map((claim) => ({
        ...claim,
        isPooled: isPooled(claim) || undefined,
        requests: claim.requests.map((options) => (at === undefined ? options : options.slice(0, at + 1).slice(-1))),
      }));
      return { ...part, shape: withClaims(part.shape, narrowed), requested: part.requested ?? part.shape };
    });
  return [...Array.from({ length: longest > 1 ? longest : 0 }, (_, at) => choice(at)), choice(undefined)];
}

/** Says what the tasks' claims may be charged beyond the tasks' resources: at the least, or at the most. */
export function claimedBeyond(parts: readonly RequestPart[], bound: "least" | "most"): RequestPart[] {
  const pooled = new Set<string | undefined>();
  return parts.flatMap(({ shape, count, nodeGroups }) =>
    (shape.rules?.deviceClaims ?? []).flatMap((claim) => {
      if (claim.isPooled && pooled.has(claim.sharedAs)) return [];
      const resources = boundOf([claim], bound);
      if (claim.isPooled) pooled.add(claim.sharedAs);
      else addTo(resources, boundOf([claim], "least"), -1);
      const extra = { shape: { resources, isSlice: true }, count: claim.isPooled ? 1 : count, nodeGroups };
      return resources.size > 0 ? [extra] : [];
    }),
  );
}

function withClaims(shape: Shape, deviceClaims: readonly DeviceClaim[]): Shape {
  const resources = new Map(shape.resources);
  addTo(resources, boundOf(shape.rules?.deviceClaims ?? [], "least"), -1);
  addTo(
    resources,
    boundOf(
      deviceClaims.filter(({ isPooled }) => !isPooled),
      "least",
    ),
  );
  return { ...shape, resources, rules: { ...shape.rules, deviceClaims } };
}
