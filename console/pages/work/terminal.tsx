import { type ReactNode, useEffect, useRef, useState } from "react";
import { messageOf } from "../../../src/model/errors.ts";
import { useAll } from "../../api/queries.ts";
import { useAddress } from "../../ui/address.ts";
import { Select } from "../../ui/controls.tsx";
import { Empty } from "../../ui/loaded.tsx";
import { openShell } from "./shell-session.ts";
import type { Work } from "./work.ts";

/** A shell is a process in someone's task, so it starts only when asked for, and never from a link alone. */
export default function Terminal({ work }: { work: Work }): ReactNode {
  const [params, change] = useAddress();
  const [opened, setOpened] = useState<{ task?: string }>();
  const [outcome, setOutcome] = useState<string>();
  const box = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const cluster = useAll("clusters").data?.find(({ metadata }) => metadata.name === work.cluster);
  const task = params.get("task") ?? "";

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
      (code) => say(`The shell ended with exit code ${code}.`),
      (error: unknown) => say(messageOf(error)),
    );
    return () => stop.abort();
  }, [opened, work.id]);

  const isOpen = opened !== undefined && outcome === undefined;
  const isUnable = cluster !== undefined && !cluster.status.capabilities.includes("exec");
  const obstacle = isUnable
    ? `${work.cluster} cannot run a command in a task`
    : !work.isRunning && "No task is running";
  return (
    <section className="panel" aria-label="Terminal">
      <header>
        {work.tasks.length > 1 && (
          <Select
            label="Task"
            choices={["", ...work.tasks]}
            value={task}
            nameOf={(name) => name || "The first running task"}
            onChange={(name) => change({ task: name })}
          />
        )}
        <button
          ref={button}
          type="button"
          className={isOpen ? undefined : "primary"}
          disabled={!isOpen && Boolean(obstacle)}
          onClick={() => setOpened(isOpen ? undefined : { task: task || undefined })}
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
        <Empty title={obstacle || "A shell in a running task"}>
          {!obstacle && <p>It has the task's environment, and ends when you leave this view.</p>}
        </Empty>
      )}
    </section>
  );
}
