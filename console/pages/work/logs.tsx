import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import { Link } from "wouter";
import type { Task } from "../../../src/model/schemas/task.ts";
import { client } from "../../api/client.ts";
import { download } from "../../api/download.ts";
import { usePage } from "../../api/queries.ts";
import { Action } from "../../ui/action.tsx";
import { jobAddress, useAddress } from "../../ui/address.ts";
import { count, counted } from "../../ui/amounts.ts";
import { Search, Select } from "../../ui/controls.tsx";
import { Empty, Failure, Loading } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";
import { LogView } from "./log-view.tsx";
import { MOST_LISTED, TaskPicker, taskCount } from "./task-picker.tsx";
import { useLog } from "./use-log.ts";
import { type Work, withTasks } from "./work.ts";

/** With more tasks than this, the first one's log is shown until another is chosen. */
const FEW_TASKS = 16;
const MOST_ATTEMPTS = 1000;
/** Stands in the address for all tasks. */
const ALL = "*";

export function Logs({ work: declared }: { work: Work }): ReactNode {
  const listed = usePage("tasks", { job: declared.id, allAttempts: false, limit: MOST_LISTED }).data?.items;
  const work = withTasks(declared, listed ?? []);
  const [params, change] = useAddress();
  const named = params.get("task") ?? (taskCount(work) > FEW_TASKS ? firstTask(work) : ALL);
  const task = named === ALL ? undefined : named;
  const attempt = Number(params.get("attempt")) || undefined;
  const [search, wraps] = [params.get("search") ?? "", params.has("wrap")];
  const log = useLog(work.id, task, attempt);
  const single = task ?? (taskCount(work) === 1 ? firstTask(work) : undefined);
  const attemptsOfOne = useAttempts(work, single);
  const runs = (single ? attemptsOfOne : listed)?.filter(({ status }) => status.node ?? status.party);
  const attempts = single ? (runs ?? []).map(({ status }) => status.attempt) : upTo(work.gangAttempts);
  const pattern = useMemo(() => (search ? new RegExp(`(${search.replace(/\W/g, "\\$&")})`, "i") : undefined), [search]);
  const lines = useMemo(
    () => (pattern ? log.lines.filter(({ text }) => pattern.test(text)) : log.lines),
    [log, pattern],
  );
  const run = single ? runs?.findLast(({ status }) => (attempt ?? status.attempt) === status.attempt) : undefined;
  // The stream stays open for as long as the job does, since the task may be tried again.
  const hasEnded = log.hasEnded || run?.status.finishedAt !== undefined;
  const save = (): Promise<void> => {
    const fileName = `${[work.name, task, attempt].filter(Boolean).join("-")}.log`;
    return download(["jobs", work.id, "logs"], { task, attempt }, fileName);
  };
  const whyEmpty = (): ReactNode => {
    if (log.error) return <Failure error={log.error} />;
    if (log.lines.length > 0) return <Empty title="No line matches" />;
    if (!runs) return <Loading />;
    if (taskCount(work) === 0) return <Empty title="Nothing of it has run here" />;
    if (single && !run && runs[0] && runs[0].metadata.job !== work.id) {
      const earlier = jobAddress(runs[0].metadata.job, { tab: "logs", task: single, attempt: `${attempt}` });
      return (
        <Empty title={`${single} succeeded before this retry`}>
          <Link href={earlier}>See its other attempts</Link>
        </Empty>
      );
    }
    if (runs.length === 0)
      return <Empty title={`${task ?? "It"} ${log.hasEnded ? "never started" : "has not started"}`} />;
    if (single && !run) return <Empty title={`${single} has had no attempt ${attempt}`} />;
    return <Empty title={hasEnded ? "It printed nothing" : "No output yet"} />;
  };
  return (
    <section className="panel" aria-label="Logs">
      <header>
        <Search
          label="Search the log"
          value={search}
          onChange={(text) => change({ search: text }, { replace: true })}
        />
        <TaskPicker
          work={work}
          value={task ?? ""}
          anyTask="All tasks"
          onChange={(name) => change({ task: name || ALL, attempt: undefined })}
        />
        {(attempts.length > 1 || (attempt ?? 1) > 1) && (
          <Select
            label="Attempt"
            choices={["", ...attempts.toReversed().map(String)]}
            value={`${attempt ?? ""}`}
            nameOf={(each) => (each ? `Attempt ${each}` : "Last attempt")}
            onChange={(each) => change({ attempt: each })}
          />
        )}
        <label className="check">
          <input
            type="checkbox"
            checked={wraps}
            onChange={() => change({ wrap: wraps ? "" : "on" }, { replace: true })}
          />
          Wrap
        </label>
        {log.lines.length > 0 && <Action name="Download" run={save} />}
        <span className="muted push">
          {search && `${count(lines.length)} of `}
          {counted(log.lines.length, "line")}
          {log.dropped > 0 && `, after ${count(log.dropped)} that only a download has`}
        </span>
        {!log.error && <State state={hasEnded ? "Ended" : "Following"} tone={hasEnded ? "quiet" : "active"} />}
      </header>
      {log.error && lines.length > 0 && (
        <p className="notice bad" role="alert">
          {log.error.message}
        </p>
      )}
      {lines.length > 0 ? (
        <LogView key={`${wraps}`} lines={lines} pattern={pattern} showsTask={!single} wraps={wraps} />
      ) : (
        whyEmpty()
      )}
    </section>
  );
}

function firstTask({ groups }: Work): string {
  const group = groups.find(({ indexes }) => indexes.length > 0);
  return `${group?.name}-${group?.indexes[0]?.[0]}`;
}

function useAttempts({ id }: Work, name: string | undefined): Task[] | undefined {
  const query = { job: id, name, allAttempts: true, limit: MOST_ATTEMPTS };
  return useQuery({
    queryKey: ["tasks", query],
    queryFn: () => client.list("tasks", query),
    enabled: name !== undefined,
  }).data?.items;
}

function upTo(last = 0): number[] {
  return Array.from({ length: Math.min(last, MOST_ATTEMPTS) }, (_, at) => last - at).reverse();
}
