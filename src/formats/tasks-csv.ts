import type { Task } from "../model/schemas/task.ts";
import { csvText, textCell, valueCell } from "./csv-cells.ts";

type Columns = Readonly<Record<string, (task: Task) => string | number | undefined>>;

const IDENTITY: Columns = {
  job: ({ metadata }) => metadata.job,
  task: ({ metadata }) => metadata.name,
  index: ({ metadata }) => metadata.index,
};

const OUTCOME: Columns = {
  state: ({ status }) => status.state,
  exit_code: ({ status }) => status.exitCode,
  attempt: ({ status }) => status.attempt,
  seconds: ({ status: { startedAt, finishedAt } }) =>
    startedAt && finishedAt && (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000,
  started_at: ({ status }) => status.startedAt,
  finished_at: ({ status }) => status.finishedAt,
  node: ({ status }) => status.node,
  reason: ({ status }) => status.reason,
  message: ({ status }) => status.message,
};

/** Writes a row for each task's last attempt, with a column for each parameter. One job's go in order of index. */
export function tasksCsv(
  attempts: readonly Task[],
  { job, allAttempts }: { job?: string; allAttempts?: boolean },
): string {
  const keyOf = ({ metadata }: Task): string => (allAttempts ? metadata.id : `${metadata.job} ${metadata.name}`);
  const tasks = [...new Map(attempts.map((task) => [keyOf(task), task])).values()];
  if (job !== undefined) {
    tasks.sort(({ metadata: a }, { metadata: b }) =>
      a.group === b.group ? a.index - b.index : a.group < b.group ? -1 : 1,
    );
  }
  const names = [...new Set(tasks.flatMap(({ metadata }) => Object.keys(metadata.parameters ?? {})))];
  const cells = (columns: Columns, task: Task): string[] =>
    Object.values(columns).map((cell) => valueCell(`${cell(task) ?? ""}`));
  const rows = tasks.map((task) => {
    const values = new Map(Object.entries(task.metadata.parameters ?? {}));
    return [
      ...cells(IDENTITY, task),
      ...names.map((name) => valueCell(values.get(name) ?? "")),
      ...cells(OUTCOME, task),
    ];
  });
  // No parameter has braces in its name, so with them a heading is like no other.
  const headings = names.map((name) => (Object.hasOwn({ ...IDENTITY, ...OUTCOME }, name) ? `{${name}}` : name));
  return csvText([[...Object.keys(IDENTITY), ...headings.map(textCell), ...Object.keys(OUTCOME)], ...rows]);
}
