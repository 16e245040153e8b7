// What a job's saved outputs look like as one folder. An array has a folder for each task. A gang's tasks share one.
import { MusterError } from "../../model/errors.ts";
import { entryPath, joinPaths, lastPart, pathWithin } from "../../model/files.ts";
import { quote, suggest } from "../../model/wording.ts";
import type { TreeTask } from "../../store/files.ts";
import type { OutputSource } from "../../store/records.ts";
import type { FileDeps } from "./chunk-store.ts";
import { Layout } from "./layout.ts";
import type { StoredEntry, Trees } from "./trees.ts";

const PAGE = 1000;
const MOST_SUGGESTED = 100;
const byName = new Intl.Collator("en", { numeric: true }).compare;

export interface OutputChoice extends OutputSource {
  /** The jobs of the source whose tasks count. The default is all. */
  readonly jobs?: readonly string[];
  readonly task?: string;
  readonly attempt?: number;
  readonly path?: string;
  /** Where the chosen file or folder is to be in the result. With "", a single file keeps its own name. */
  readonly to: string;
}

/** Yields the entries of each task's latest outputs, moved to where they are wanted. It throws if there are none. */
export async function* chooseOutputs(
  { history }: Pick<FileDeps, "history">,
  trees: Trees,
  choice: OutputChoice,
): AsyncGenerator<StoredEntry[]> {
  const root = entryPath(choice.path ?? "");
  const tasks = await latestOf(history, choice);
  const merged = new GangFolder();
  const others = new Set<string>();
  let isFound = false;
  for (const { id, name } of tasks) {
    const all = await trees.entriesOf(id);
    const entries = all.flatMap((entry) => {
      const path = pathWithin(root, entry.path);
      return path === undefined ? [] : { ...entry, path };
    });
    if (entries.length === 0) {
      for (const { path } of all.slice(0, MOST_SUGGESTED - others.size)) others.add(path);
      continue;
    }
    isFound = true;
    const fileName = entries.some(({ path, type }) => path === "" && type !== "folder") ? lastPart(root) : "";
    const isApart = choice.isArray && choice.task === undefined;
    const to = isApart ? joinPaths(choice.to, name, fileName) : choice.to || fileName;
    const moved = entries.map((entry) => ({ ...entry, path: joinPaths(to, entry.path) }));
    yield isApart ? moved : merged.add(name, moved);
  }
  if (isFound) return;
  const of = choice.task === undefined ? "" : ` of task ${quote(choice.task)}`;
  if (others.size === 0) throw new MusterError("NotFound", `no outputs${of} have been saved`);
  throw new MusterError("NotFound", `there is no ${quote(root)} among the outputs${of}${suggest(root, others)}`);
}

async function latestOf(
  { files }: FileDeps["history"],
  { source, jobs, task, attempt }: OutputChoice,
): Promise<(TreeTask & { id: string })[]> {
  const latest = new Map<string, TreeTask & { id: string }>();
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page = await files.taskTrees(source, after, PAGE);
    for (const tree of page) {
      const isWanted = (jobs?.includes(tree.job) ?? true) && (task ?? tree.name) === tree.name;
      if (attempt !== undefined && !tree.id.endsWith(`-${attempt}`)) continue;
      if (isWanted && tree.arrival > (latest.get(tree.name)?.arrival ?? -1)) latest.set(tree.name, tree);
    }
    after = page[PAGE - 1]?.id;
  }
  return [...latest.values()].sort((a, b) => byName(a.name, b.name));
}

/** Ranks may write different things at one path. The first keeps it, and a later one's gets `.TASK` after its name. */
class GangFolder {
  readonly #layout = new Layout();
  readonly #contents = new Map<string, string>();

  add(task: string, entries: readonly StoredEntry[]): StoredEntry[] {
    return entries.flatMap((entry) => {
      const content = contentOf(entry);
      for (let { path } = entry; this.#contents.get(path) !== content; ) {
        const obstacle = this.#layout.obstacleTo({ ...entry, path });
        if (obstacle === undefined) {
          this.#layout.take({ ...entry, path });
          this.#contents.set(path, content);
          return { ...entry, path };
        }
        path = `${obstacle}.${task}${path.slice(obstacle.length)}`;
      }
      return [];
    });
  }
}

function contentOf(entry: StoredEntry): string {
  if (entry.type === "folder") return "folder";
  return entry.type === "link" ? `link ${entry.target}` : `file ${entry.chunks.map(({ hash }) => hash)}`;
}
