import type { Shape } from "../types.ts";
import type { Node } from "./node.ts";

/**
 * The first rule, other than room, that keeps a task off a node; undefined if there is none.
 * It completes "3 nodes …", and placement and explanation both use it.
 */
export function ruleOut(node: Node, shape: Shape): string | undefined {
  if (!node.spec?.schedulable) return "not taking work";
  for (const key in shape.rules?.nodeSelector) {
    const wanted = shape.rules.nodeSelector[key];
    if (node.spec.labels[key] !== wanted) return `without the label ${key}=${wanted}`;
  }
  return undefined;
}

export function hasRules(shape: Shape): boolean {
  return shape.rules !== undefined;
}
