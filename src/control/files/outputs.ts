// What a job's saved outputs look like as one folder. An array has a folder for each task. A gang's tasks share one.
import { MusterError } from "../../model/errors.ts";
import { entryPath, joinPaths, lastPart } from "../../model/files.ts";
import { quote, suggest } from "../../model/wording.ts";
import type { TaskTree } from "../../store/files.ts";
import type { History } from "../../store/history.ts";
import type { OutputSource } from "../../store/records.ts";
import type { FileDeps } from "./chunk-store.ts";
import { Layout } from "./layout.ts";
import { SavedTree } from "./saved-tree.ts";
import type { StoredEntry, Trees } from "./trees.ts";

const PAGE = 1000;
const MOST_SUGGESTED = 100;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** `savedAs` is the entry's path before it was moved, from the chosen file or folder. */
export type ChosenEntry = StoredEntry & { readonly savedAs: string };

export interface TaskEntries {
  readonly task: string;
  readonly entries: readonly ChosenEntry[];
}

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
): AsyncGenerator<TaskEntries> {
  const root = entryPath(choice.path ?? "");
  const { latest, earlier } = await attemptsOf(history, choice);
  const merged = new GangFolder();
  const others = new Set<string>();
  let isFound = false;
  for (const { id, name } of latest) {
    const saved = new SavedTree(await trees.entriesOf(id));
    const entries = saved.at(root);
    if (entries.length === 0) {
      for (const { path } of saved.entries.slice(0, MOST_SUGGESTED - others.size)) others.add(path);
      continue;
    }
    isFound = true;
    const fileName = entries.some(({ path, type }) => path === "" && type !== "folder") ? lastPart(root) : "";
    const isApart = choice.isArray && choice.task === undefined;
    const to = isApart ? joinPaths(choice.to, name, fileName) : choice.to || fileName;
    const moved = entries.map((entry) => ({ ...entry, path: joinPaths(to, entry.path), savedAs: entry.path }));
    yield { task: name, entries: isApart || latest.length === 1 ? moved : merged.add(name, moved) };
  }
  if (isFound) return;
  const of = choice.task === undefined ? "" : ` of task ${quote(choice.task)}`;
  for (const { id, name, job } of earlier.slice(0, MOST_SUGGESTED)) {
    if (new SavedTree(await trees.entriesOf(id)).at(root).length === 0) continue;
    const way = `muster cp ${job}:${choice.path ?? ""} . --task ${name} --attempt ${attemptIn(id)}`;
    throw new MusterError("NotFound", `only another attempt saved ${root ? quote(root) : "outputs"}; see: ${way}`);
  }
  if (others.size === 0) throw new MusterError("NotFound", `no outputs${of} have been saved`);
  throw new MusterError("NotFound", `there is no ${quote(root)} among the outputs${of}${suggest(root, others)}`);
}

/** Gives the chosen attempt of each task, by name, and the other attempts, newest first. */
async function attemptsOf(history: History, choice: OutputChoice): Promise<Record<"latest" | "earlier", TaskTree[]>> {
  const { jobs, task, attempt } = choice;
  const all = await (jobs && task !== undefined ? treesOfTask(history, jobs, task) : allTrees(history, choice));
  const latest = new Map<string, TaskTree>();
  const earlier: TaskTree[] = [];
  for (const tree of all.sort((a, b) => b.arrival - a.arrival)) {
    if (latest.has(tree.name) || (attempt ?? attemptIn(tree.id)) !== attemptIn(tree.id)) earlier.push(tree);
    else latest.set(tree.name, tree);
  }
  return { latest: [...latest.values()].sort((a, b) => byName(a.name, b.name)), earlier };
}

async function allTrees({ files }: History, { source, jobs, task }: OutputChoice): Promise<TaskTree[]> {
  const all: TaskTree[] = [];
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page = await files.taskTrees(source, after, PAGE);
    all.push(...page.filter(({ job, name }) => (jobs?.includes(job) ?? true) && (task ?? name) === name));
    after = page[PAGE - 1]?.id;
  }
  return all;
}

/** Finds one task's trees by their ids, since an array may have a million others. */
async function treesOfTask(history: History, jobs: readonly string[], task: string): Promise<TaskTree[]> {
  const ids: string[] = [];
  for (const job of jobs) {
    const { attempt: last = 0 } = (await history.lastAttempt(job, task)) ?? {};
    for (let attempt = 1; attempt <= last; attempt++) ids.push(`${job}-${task}-${attempt}`);
  }
  return history.files.treesOfTasks(ids);
}

function attemptIn(taskId: string): number {
  return Number(taskId.slice(taskId.lastIndexOf("-") + 1));
}

/** Ranks may write different things at one path. The first keeps it, and a later one's gets `.TASK` after its name. */
class GangFolder {
  readonly #layout = new Layout();
  readonly #contents = new Map<string, string>();

  add(task: string, entries: readonly ChosenEntry[]): ChosenEntry[] {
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
