// Device selectors, which are expressions in CEL.
import type { ASTNode, ParseResult } from "@marcbachmann/cel-js";
import { messageOf } from "../errors.ts";
import type { Published } from "./device.ts";
import { childrenOf, costOf } from "./selector-cost.ts";
import { celDevice, ENVIRONMENT, LINEAR_MATCHES } from "./selector-library.ts";

/** Kubernetes takes no longer expression either. */
const LONGEST = 10 * 1024;
/** The most steps that an expression may take on one device, at worst. A usual one takes about a hundred. */
export const MOST_STEPS = 250_000;
const MOST_KEPT = 1000;

export interface Selector {
  readonly steps: number;
  /** It throws if the expression fails on this device, as it does when it reads an attribute that the device lacks. */
  matches(device: Published): boolean;
}

const compiled = new Map<string, Selector | Error>();

/** It throws if the expression cannot be evaluated on any device. */
export function selectorFor(expression: string): Selector {
  let selector = compiled.get(expression);
  if (!selector) {
    try {
      selector = compile(expression);
    } catch (error) {
      selector = briefly(error);
    }
    if (compiled.size >= MOST_KEPT) compiled.clear();
    compiled.set(expression, selector);
  }
  if (selector instanceof Error) throw selector;
  return selector;
}

function compile(expression: string): Selector {
  if (expression.length > LONGEST) throw new Error(`it is longer than ${LONGEST} characters`);
  const { ast } = ENVIRONMENT.parse(expression);
  const steps = costOf(ast);
  if (steps > MOST_STEPS) throw new Error(`it could take more than ${MOST_STEPS} steps on one device`);
  const program: ParseResult = ENVIRONMENT.parse(edited(expression, editsFor(ast)));
  const { error } = program.check();
  if (error) throw error;
  const matches = (device: Published): boolean => {
    try {
      const result: unknown = program({ device: celDevice(device) });
      if (typeof result !== "boolean") throw new Error("its result is not true or false");
      return result;
    } catch (error) {
      throw briefly(error);
    }
  };
  return { steps, matches };
}

interface Edit {
  readonly at: number;
  readonly old: string;
  readonly text: string;
}

/**
 * Rewrites two things that the library does otherwise than Kubernetes. Its `matches` backtracks, so one short pattern
 * could stall the server. Its `has` takes no index, and every attribute is behind one.
 */
function editsFor(node: ASTNode): Edit[] {
  const edits = childrenOf(node).flatMap(editsFor);
  if (node.op !== "call" && node.op !== "rcall") return edits;
  const { input, start, end } = node;
  const [name] = node.args;
  const at = input.indexOf(name, node.op === "rcall" ? node.args[1].end : start);
  if (name === "matches") return [...edits, { at, old: name, text: LINEAR_MATCHES }];
  const field = node.op === "call" && name === "has" ? node.args[1][0] : undefined;
  if (field?.op !== ".") return edits;
  const dot = { at: input.lastIndexOf(".", field.end - 1), old: ".", text: ".?" };
  return [...edits, { at, old: name, text: "" }, dot, { at: end - 1, old: ")", text: ").hasValue()" }];
}

function edited(expression: string, edits: Edit[]): string {
  return edits
    .sort((a, b) => b.at - a.at)
    .reduce((result, { at, old, text }) => result.slice(0, at) + text + result.slice(at + old.length), expression);
}

/** The library's messages go on to quote the expression, over several lines. */
function briefly(error: unknown): Error {
  return new Error(messageOf(error).split("\n")[0]?.replace(LINEAR_MATCHES, "matches"));
}
