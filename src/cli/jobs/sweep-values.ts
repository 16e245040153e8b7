// What a sweep's tasks will be given, worked out before the server has seen the job.
import { z } from "zod";
import { LIMITS } from "../../model/limits.ts";
import { sweepFields } from "../../model/schemas/sweep.ts";
import { fillIn, placeholdersIn } from "../../model/sweep/placeholders.ts";
import { Sweep } from "../../model/sweep/sweep.ts";
import { nearest, quote } from "../../model/wording.ts";

/** A shorter name is near to too many others, such as those of a Python f-string. */
const SHORTEST_GUESSED = 4;

/** A sweep that is at fault counts as none, and is left for the server to refuse. */
export function sweepIn(spec: object): Sweep {
  const { matrix, eachLine, eachRow } = z.object(sweepFields).safeParse(spec).data ?? {};
  const table = typeof eachRow === "object" && eachRow.rows ? { ...eachRow, rows: eachRow.rows } : undefined;
  const sweep = new Sweep(matrix, { table, lines: Array.isArray(eachLine) ? eachLine : undefined });
  return sweep.size <= LIMITS.arrayTasks ? sweep : new Sweep();
}

/** Returns each form that the texts take in the sweep's first tasks, or by default in all. */
export function fillingsOf(sweep: Sweep, texts: readonly string[], tasks = sweep.size): string[] {
  const filled = new Set<string>();
  for (let index = 0; index < Math.min(tasks, sweep.size); index++) {
    const parameters = sweep.parametersOf(index);
    for (const text of texts) filled.add(fillIn(text, parameters));
  }
  return [...filled];
}

export function whyPlaceholdersStay(sweep: Sweep, texts: readonly string[]): string[] {
  const names = Object.keys(sweep.parametersOf(0));
  const strangers = new Set(texts.flatMap(placeholdersIn).filter((name) => !names.includes(name)));
  return [...strangers].flatMap((name) => {
    const isSameButForCase = (each: string): boolean => each.toLowerCase() === name.toLowerCase();
    const meant = names.find(isSameButForCase) ?? (name.length < SHORTEST_GUESSED ? undefined : nearest(name, names));
    return meant === undefined
      ? []
      : `${quote(`{${name}}`)} is no parameter, and stays as it is; did you mean {${meant}}?`;
  });
}
