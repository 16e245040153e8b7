// Narrows a step to what its queue gives out, and turns it into alternatives for the queue's node groups.
import { modelIn } from "../../model/gpus.ts";
import type { Obstacle } from "../../model/rules.ts";
import { list } from "../../model/wording.ts";
import type { NodeGroup, QueuePolicy, Shape } from "../types.ts";
import { alternativesFor, tolerationsOf, whyNotIn } from "./node-groups.ts";
import type { RequestPart } from "./part.ts";

/** The groups of a gang could be combined in very many ways. */
const MOST_COMBINATIONS = 128;

/**
 * Returns the choices, best first. `policies` are those of the job's queue and all above it. A step that they refuse has
 * one choice, which fits nowhere and says why.
 */
export function queueChoices<Part extends RequestPart>(
  parts: readonly Part[],
  policies: readonly QueuePolicy[],
): (readonly Part[])[] {
  const nodeGroups = policies[0]?.nodeGroups;
  if (!nodeGroups && !policies.some(({ resources }) => resources)) return [parts];
  const obstacle = parts.map(({ shape }) => whyRefused(shape, policies)).find(Boolean);
  if (obstacle) {
    const barred = (shape: Shape): Shape => ({
      ...shape,
      rules: { ...shape.rules, obstacle: shape.rules?.obstacle ?? obstacle },
    });
    return [parts.map((part) => ({ ...part, shape: barred(part.shape) }))];
  }
  if (!nodeGroups) return [parts];
  const ofParts = parts.map((part) => {
    const usable = alternativesFor(part.shape, nodeGroups).map((set) =>
      set.filter((each) => !whyNotIn(each, part.shape)),
    );
    return combinations(usable).map((groups) => within(groups, part));
  });
  return combinations(ofParts);
}

/** Says why the queue has no place for such a task, however little is in use. */
export function whyRefused(shape: Shape, policies: readonly QueuePolicy[]): Obstacle | undefined {
  for (const { name, resources } of policies) {
    if (!resources) continue;
    const lacking = [...shape.resources.keys()].filter(
      (each) => modelIn(each) === undefined && !resources.includes(each),
    );
    if (lacking.length === 0) continue;
    const given = resources.length > 0 ? `only ${list(resources)}` : "or any other resource";
    return { reason: "QueueLimit", message: `queue ${name} gives out no ${list(lacking, "or")}, ${given}` };
  }
  const { name, nodeGroups = [] } = policies[0] ?? {};
  const barred = alternativesFor(shape, nodeGroups).find((set) => set.every((group) => whyNotIn(group, shape)));
  const causes = barred?.map((group) => `${group.name} ${whyNotIn(group, shape)}`);
  return causes && { reason: "QueuePolicy", message: `no node group of queue ${name} suits it: ${list(causes)}` };
}

/** Takes one item of each list in every way. If those are too many, the ways that take like places in all are spared. */
function combinations<Item>(lists: readonly (readonly Item[])[]): Item[][] {
  let ways: number[][] = [[]];
  for (const { length } of lists) {
    ways = ways.flatMap((way) => Array.from({ length }, (_, at) => [...way, at])).slice(0, MOST_COMBINATIONS);
  }
  const longest = Math.max(0, ...lists.map(({ length }) => length));
  const alike = Array.from({ length: longest }, (_, at) => lists.map(({ length }) => Math.min(at, length - 1)));
  const distinct = new Map([...ways, ...alike].map((way) => [way.join(), way]));
  return [...distinct.values()].map((way) => way.map((at, of) => lists[of]?.[at] as Item));
}

function within<Part extends RequestPart>(nodeGroups: readonly NodeGroup[], part: Part): Part {
  if (nodeGroups.length === 0) return part;
  const { shape, requested = shape } = part;
  const rules = {
    ...shape.rules,
    nodeGroups: nodeGroups.map(({ name, labels }) => ({ name, labels })),
    tolerations: [...(shape.rules?.tolerations ?? []), ...nodeGroups.flatMap(tolerationsOf)],
  };
  return { ...part, shape: { ...shape, rules }, requested, nodeGroups };
}
