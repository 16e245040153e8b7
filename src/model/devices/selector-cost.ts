// Works out from an expression's text how many steps it could take, since an evaluation cannot be interrupted.
import type { ASTNode } from "@marcbachmann/cel-js";

/** Kubernetes lets a device have this many attributes, and a value this many characters or items. */
const MOST_ENTRIES = 32;
const LONGEST_VALUE = 64;
/** Comparing or copying this many characters or items takes about as long as one step. */
const ITEMS_PER_STEP = 16;
/** What one match of a regular expression costs for each character, with the largest pattern that is taken. */
const STEPS_PER_MATCHED = 16;
const LOOPS = new Set(["all", "exists", "exists_one", "map", "filter"]);
/** These functions can give a result as large as their arguments multiplied. */
const MULTIPLYING = new Set(["join", "replace"]);

/** `length` bounds a value's own items or characters, and `total` those at every depth. */
interface Estimate {
  readonly steps: number;
  readonly length: number;
  readonly total: number;
}

type Scope = ReadonlyMap<string, Estimate>;

const SMALL: Estimate = { steps: 1, length: 1, total: 1 };

export function costOf(ast: ASTNode): number {
  const device = { steps: 1, length: MOST_ENTRIES, total: LONGEST_VALUE };
  return estimate(ast, new Map([["device", device]])).steps;
}

export function childrenOf(node: ASTNode): ASTNode[] {
  const found = node.op === "value" || node.op === "id" ? [] : [node.args].flat(3);
  return found.filter((each): each is ASTNode => typeof each === "object");
}

function estimate(node: ASTNode, scope: Scope): Estimate {
  if (node.op === "value") {
    const length = typeof node.args === "string" || node.args instanceof Uint8Array ? node.args.length : 1;
    return { steps: 1, length, total: length };
  }
  if (node.op === "id") return { ...(scope.get(node.args) ?? SMALL), steps: 1 };
  if (node.op === "rcall" && node.args[2][0]?.op === "id") {
    const [name, receiver, [variable, ...rest]] = node.args;
    if (name === "bind") return binding(`${variable?.args}`, rest, scope);
    if (LOOPS.has(name)) return loop(estimate(receiver, scope), `${variable?.args}`, rest, scope);
  }
  const parts = childrenOf(node).map((child) => estimate(child, scope));
  const [steps, length, total] = [1 + sum(parts, "steps"), sum(parts, "length"), sum(parts, "total")];
  const reading = steps + total / ITEMS_PER_STEP;
  switch (node.op) {
    case ".":
    case ".?":
    case "[]":
    case "[?]":
      return { ...itemOf(parts[0] ?? SMALL), steps };
    case "list":
    case "map":
      return { steps, length: parts.length, total: total + parts.length };
    case "+":
    case "?:":
      return { steps: reading, length, total };
    case "call":
    case "rcall":
      return call(node.args[0], parts, reading);
    default:
      return { ...SMALL, steps: reading };
  }
}

function call(name: string, parts: readonly Estimate[], steps: number): Estimate {
  if (name === "matches") return { ...SMALL, steps: steps + (parts[0]?.total ?? 0) * STEPS_PER_MATCHED };
  // Splitting doubles a total, as does writing bytes out as text.
  const total = MULTIPLYING.has(name) ? sum(parts, "total") ** 2 : 2 * sum(parts, "total");
  return { steps: steps + total / ITEMS_PER_STEP, length: total, total };
}

function binding(variable: string, [value, body]: readonly ASTNode[], scope: Scope): Estimate {
  const bound = value ? estimate(value, scope) : SMALL;
  const result = body ? estimate(body, new Map(scope).set(variable, bound)) : SMALL;
  return { ...result, steps: bound.steps + result.steps };
}

function loop(range: Estimate, variable: string, bodies: readonly ASTNode[], scope: Scope): Estimate {
  const inner = new Map(scope).set(variable, itemOf(range));
  const parts = bodies.map((body) => estimate(body, inner));
  const total = range.total + range.length * sum(parts, "total");
  return { steps: range.steps + range.length * sum(parts, "steps"), length: range.length, total };
}

function itemOf({ total }: Estimate): Estimate {
  return { steps: 1, length: total, total };
}

function sum(parts: readonly Estimate[], field: keyof Estimate): number {
  return parts.reduce((total, part) => total + part[field], 0);
}
