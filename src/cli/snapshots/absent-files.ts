import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, posix, relative, resolve } from "node:path";
import { foldersAbove, pathWithin } from "../../model/files.ts";
import { list, quote } from "../../model/wording.ts";
import type { Scan } from "./scan.ts";

/** What a task has in its working directory. */
export interface TaskFolder {
  readonly snapshot?: Scan;
  /** What the caller has at the paths of its inputs and outputs is of no concern to the task. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
}

/** Warns of the files in the caller's folder that a command names, and that its task will not have. */
export function whyFilesAreAbsent(command: readonly string[], { snapshot, inputs, outputs }: TaskFolder): string[] {
  const here = realpathSync(".");
  const has = new Map(snapshot?.entries.map(({ path, type }) => [path, type]));
  const own = [...inputs, ...outputs].map((path) => pathWithin(here, resolve(here, path)) ?? "").filter(Boolean);
  const byAdvice = new Map<string, string[]>();
  for (const word of wordsOf(command)) {
    const path = pathWithin(here, resolve(here, word));
    if (!path || !existsSync(word) || own.some((folder) => pathWithin(folder, path) !== undefined)) continue;
    const isThere = has.has(path) || foldersAbove(path).some((folder) => has.get(folder) === "link");
    if (isThere && !isAbsolute(word)) continue;
    const advice = adviceFor(word, join(here, path), snapshot, has);
    byAdvice.set(advice, [...(byAdvice.get(advice) ?? []), quote(word)]);
  }
  const outside = outputs.filter(
    (path) => snapshot && isAbsolute(path) && pathWithin(snapshot.root, path) !== undefined,
  );
  return [
    ...[...byAdvice].map(([advice, words]) => `the task will not have your ${list(words)}; ${advice}`),
    ...outside.map(
      (path) => `the output ${quote(path)} is in your folder, and not in the task's copy; write it from there`,
    ),
  ];
}

function adviceFor(word: string, full: string, snapshot: Scan | undefined, has: ReadonlyMap<string, string>): string {
  if (!snapshot) return `add --files . to send this folder${isAbsolute(word) ? ", and write paths from there" : ""}`;
  const within = pathWithin(snapshot.root, full);
  if (within === undefined) return `--files sends only ${quote(relative(".", snapshot.root))}`;
  if (within === "" || has.has(within)) return "it runs in a copy of the --files folder, so write paths from there";
  return "--files leaves out what .gitignore or .musterignore names, and a line with ! in .musterignore brings it back";
}

/**
 * The parts of a command that may be paths: its arguments, the values of `--name=value`, and the words of a script. A
 * program's name with no "/" is looked for in PATH.
 */
function wordsOf([program = "", ...args]: readonly string[]): Set<string> {
  const words = args.flatMap((argument) => (existsSync(argument) ? argument : argument.split(/[\s=;&|<>()"'`]+/)));
  const paths = [...(program.includes("/") ? [program] : []), ...words];
  return new Set(paths.filter((word) => word !== "" && !word.includes("\0")).map((word) => posix.normalize(word)));
}
