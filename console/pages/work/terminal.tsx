import { type ReactNode, useEffect, useRef, useState } from "react";
import { messageOf } from "../../../src/model/errors.ts";
import type { Task } from "../../../src/model/schemas/task.ts";
import { usePage } from "../../api/queries.ts";
import { useAddress } from "../../ui/address.ts";
import { Empty } from "../../ui/loaded.tsx";
import { openShell } from "./shell-session.ts";
import { TaskPicker } from "./task-picker.tsx";
import type { Work } from "./work.ts";

const MOST_TASKS = 100;

/** A shell is a process in someone's task, so it starts only when asked for, and never from a link alone. */
export default function Terminal({ work }: { work: Work }): ReactNode {
  const [params, change] = useAddress();
  const [opened, setOpened] = useState<{ task: string }>();
  const [outcome, setOutcome] = useState<string>();
  const box = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const chosen = params.get("task") ?? undefined;
  const running = usePage("tasks", { job: work.id, name: chosen, state: "bound", limit: MOST_TASKS });
  const target = running.isPlaceholderData ? undefined : running.data?.items.find(({ status }) => !status.party);

  useEffect(() => {
    if (!opened || !box.current) return;
    const stop = new AbortController();
    const say = (text: string): void => {
      if (!stop.signal.aborted) setOutcome(text);
    };
    setOutcome(undefined);
    openShell(box.current, {
      job: work.id,
      task: opened.task,
      signal: stop.signal,
      onLeave: () => button.current?.focus(),
    }).then(
      (code) => say(`The shell in ${opened.task} ended with exit code ${code}.`),
      (error: unknown) => say(messageOf(error)),
    );
    return () => stop.abort();
  }, [opened, work.id]);

  const isOpen = opened !== undefined && outcome === undefined;
  const obstacle = running.data && !running.isPlaceholderData && obstacleTo(work, chosen, running.data.items);
  const choose = (task: string): void => {
    setOpened(undefined);
    setOutcome(undefined);
    change({ task });
  };
  return (
    <section className="panel" aria-label="Terminal">
      <header>
        {isOpen ? (
          <b>In {opened.task}</b>
        ) : (
          <TaskPicker work={work} value={chosen ?? ""} anyTask="Any that runs" onChange={choose} />
        )}
        <button
          ref={button}
          type="button"
          className={isOpen ? undefined : "primary"}
          disabled={!isOpen && (!target || Boolean(obstacle))}
          onClick={() => setOpened(isOpen || !target ? undefined : { task: target.metadata.name })}
        >
          {isOpen ? "Close the shell" : "Open a shell"}
        </button>
        <span className="muted push" role="status">
          {outcome ?? (isOpen && "Ctrl-] leaves the terminal. The shell ends with this view.")}
        </span>
      </header>
      {opened ? (
        <div className="terminal-box">
          <div ref={box} />
        </div>
      ) : (
        <Empty title={obstacle || `A shell in ${target?.metadata.name ?? "a running task"}`}>
          {!obstacle && <p>It has the task's environment, and ends when you leave this view.</p>}
        </Empty>
      )}
    </section>
  );
}

function obstacleTo({ allowed }: Work, chosen: string | undefined, running: readonly Task[]): string | undefined {
  const [first] = running;
  if (!first) return chosen === undefined ? "No task is running" : `${chosen} is not running`;
  if (running.every(({ status }) => status.party)) return `${first.metadata.name} runs at ${first.status.party}`;
  if (allowed.actions.includes("exec")) return undefined;
  return "A shell is only for the owner and admins, on a cluster that can run a command in a task";
}
