// What a parameter may be called, and which variable it becomes.

import { LIMITS } from "../limits.ts";
import { quote } from "../wording.ts";

/** A column that happens to have one of these names must not decide which programs run, or on which devices. */
const RESERVED =
  /^(PATH|HOME|USER|SHELL|PWD|IFS|ENV|BASH_ENV|TMPDIR|PYTHON(PATH|HOME)|NODE_OPTIONS|(LD|DYLD|MUSTER)_\w*|\w+_VISIBLE_DEVICES)$/;

/** The variable of the parameter at this position among its sweep's. Its name is one that a shell and a pod can have. */
export function variableOf(name: string, position: number): string {
  const plain = name.normalize("NFKD").replace(/\p{M}/gu, "");
  const variable = /^\w+$/.test(plain) ? plain : plain.replace(/\W+/g, "_").replace(/^_|_$/g, "");
  if (!/^[A-Za-z_]/.test(variable)) return `PARAM_${position + 1}`;
  return RESERVED.test(variable) ? `PARAM_${variable}` : variable;
}

/** Says what is wrong with the names of a sweep's parameters, and which of them is at fault. */
export function faultOfNames(names: readonly string[]): { at: number; message: string } | undefined {
  if (names.length > LIMITS.parameters) {
    return {
      at: LIMITS.parameters,
      message: `a sweep has at most ${LIMITS.parameters} parameters, not ${names.length}`,
    };
  }
  const variables = names.map(variableOf);
  for (const [at, name] of names.entries()) {
    // A name that began with a digit would match `{2}` in a regular expression, and `{0}` in Python.
    if (!/^[\p{L}_][^{}\p{Cc}]*$/u.test(name) || name.length > LIMITS.nameLength || name === "__proto__") {
      const rule = `start with a letter, and use at most ${LIMITS.nameLength} characters and no braces`;
      return { at, message: `${quote(name)} cannot name a parameter; ${rule}` };
    }
    if (names.indexOf(name) < at) return { at, message: `two parameters are called ${quote(name)}; rename one` };
    const twin = names.find((_, before) => before < at && variables[before] === variables[at]);
    if (twin === undefined) continue;
    return { at, message: `${quote(twin)} and ${quote(name)} would both be the variable ${variables[at]}; rename one` };
  }
  return undefined;
}
