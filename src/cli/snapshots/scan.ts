// The calls here are synchronous, which for many small files is several times faster, and nothing else is waiting.
import { lstatSync, readdirSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { hasLostName } from "../../files/read-folder.ts";
import { MusterError } from "../../model/errors.ts";
import { FILE_LIMITS, joinPaths, pathWithin } from "../../model/files.ts";
import type { ListedEntry } from "../../model/schemas/files.ts";
import { list, quote } from "../../model/wording.ts";
import { causeOf, codeOf } from "../../runtime/system-error.ts";
import { IgnoreRules } from "./ignore-rules.ts";

const FULLEST_NAMED = 3;

export interface FoundFile {
  readonly type: "file";
  readonly path: string;
  readonly size: number;
  readonly stats: Stats;
}

/** What a snapshot of a folder would hold. */
export interface Scan {
  readonly root: string;
  readonly entries: (Exclude<ListedEntry, { type: "file" }> | FoundFile)[];
  /** The links that lead out of the folder, and so may lead nowhere in a task. */
  readonly outwardLinks: string[];
  /** The job's outputs at which the folder has files that were left out. */
  readonly oldOutputs: Set<string>;
}

export interface LeftOut {
  /** A folder, by its real path. */
  readonly home?: string;
  /** Files that are already there would pass for a task's results. The folders stay, since programs expect them. */
  readonly outputs?: ReadonlySet<string>;
}

/** Lists a folder, without `.git` and what is ignored. */
export function scanFolder(folder: string, { home, outputs }: LeftOut = {}): Scan {
  const root = explaining(folder, () => realpathSync(folder));
  if (!statSync(root).isDirectory()) throw new MusterError("Invalid", `${quote(folder)} is not a folder`);
  const scan: Scan = { root, entries: [], outwardLinks: [], oldOutputs: new Set() };
  const visit = (at: string, rules: IgnoreRules, outputAbove?: string): void => {
    for (const name of explaining(join(folder, at), () => readdirSync(join(root, at))).sort()) {
      const path = joinPaths(at, name);
      const full = `${root}/${path}`;
      const stats = explaining(join(folder, path), () => lstatSync(full, { throwIfNoEntry: false }));
      const isFolder = stats?.isDirectory() ?? false;
      const verdict = rules.verdictOn(name, isFolder);
      if (name === ".git" || full === home || (verdict === "ignored" && !(isFolder && rules.wantsPartOf(name))))
        continue;
      if (!stats && hasLostName(name)) throw unreadable(join(folder, path), "its name is not UTF-8");
      if (scan.entries.length === FILE_LIMITS.entries) throw tooMany(scan);
      const output = outputs?.has(path) ? path : outputAbove;
      if (isFolder) {
        scan.entries.push({ type: "folder", path });
        const inner = explaining(join(folder, path), () => rules.within(full, verdict));
        visit(path, inner, output);
      } else if (output !== undefined && verdict !== "wanted") {
        // An empty file is only there for git to keep the folder.
        if (stats?.size) scan.oldOutputs.add(output);
      } else if (stats?.isFile()) {
        scan.entries.push({ type: "file", path, size: stats.size, stats });
      } else if (stats?.isSymbolicLink()) {
        addLink(scan, path);
      }
    }
  };
  const rules = explaining(folder, () => IgnoreRules.at(root));
  visit("", rules);
  return scan;
}

/** An absolute link to a file of the folder is made relative, so that it leads to the snapshot's copy. */
function addLink({ root, entries, outwardLinks }: Scan, path: string): void {
  const full = join(root, path);
  const written = readlinkSync(full);
  const destination = resolve(dirname(full), written);
  const isInside = pathWithin(root, destination) !== undefined;
  if (!isInside) outwardLinks.push(path);
  const target = isInside && isAbsolute(written) ? relative(dirname(full), destination) || "." : written;
  entries.push({ type: "link", path, target });
}

function tooMany({ entries }: Scan): MusterError {
  const counts = new Map<string, number>();
  for (const [top = ""] of entries.map(({ path }) => path.split("/", 1))) counts.set(top, (counts.get(top) ?? 0) + 1);
  const fullest = [...counts].sort(([, a], [, b]) => b - a).slice(0, FULLEST_NAMED);
  const named = list(fullest.map(([name, count]) => `${quote(name)} (${count})`));
  const fault = `a snapshot may have at most ${FILE_LIMITS.entries} files and folders`;
  return new MusterError("TooLarge", `${fault}; the most so far are in ${named}. Name them in .musterignore`);
}

export function explaining<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw codeOf(error) === undefined || error instanceof MusterError ? error : unreadable(path, causeOf(error));
  }
}

function unreadable(path: string, cause: string): MusterError {
  return new MusterError("Invalid", `cannot read ${quote(path)}: ${cause}`);
}
