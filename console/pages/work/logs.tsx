import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { LogLine } from "../../../src/client/log-lines.ts";
import { useAddress } from "../../ui/address.ts";
import { count, counted } from "../../ui/amounts.ts";
import { Search, Select } from "../../ui/controls.tsx";
import { Empty, Failure } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";
import { useLog } from "./use-log.ts";
import type { Work } from "./work.ts";

const LINE_PX = 19;
/** With more tasks than this, the first one's log is shown until another is chosen. */
const FEW_TASKS = 16;
const ALL = "*";

export function Logs({ work, attempts = 1 }: { work: Work; attempts?: number }): ReactNode {
  const [params, change] = useAddress();
  const task = params.get("task") ?? (work.tasks.length > FEW_TASKS ? work.tasks[0] : undefined) ?? ALL;
  const [attempt, search] = [params.get("attempt") ?? "", params.get("search") ?? ""];
  const log = useLog(work.id, task === ALL ? undefined : task, attempt ? Number(attempt) : undefined);
  const pattern = useMemo(() => search && new RegExp(`(${search.replace(/\W/g, "\\$&")})`, "i"), [search]);
  const lines = useMemo(
    () => (pattern ? log.lines.filter(({ text }) => pattern.test(text)) : log.lines),
    [log, pattern],
  );
  const numbers = Array.from({ length: Math.min(attempts, 100) }, (_, at) => `${attempts - at}`);
  return (
    <section className="panel" aria-label="Logs">
      <header>
        <Search
          label="Search the log"
          value={search}
          onChange={(text) => change({ search: text }, { replace: true })}
        />
        {work.tasks.length > 1 && (
          <Select
            label="Task"
            choices={[ALL, ...work.tasks]}
            value={task}
            nameOf={(name) => (name === ALL ? "All tasks" : name)}
            onChange={(name) => change({ task: name })}
          />
        )}
        {(attempts > 1 || Number(attempt) > 1) && (
          <Select
            label="Attempt"
            choices={["", ...numbers]}
            value={attempt}
            nameOf={(each) => (each ? `Attempt ${each}` : "Last attempt")}
            onChange={(each) => change({ attempt: each })}
          />
        )}
        <span className="muted push">
          {search && `${count(lines.length)} of `}
          {counted(log.lines.length, "line")}
          {log.dropped > 0 && `, after ${count(log.dropped)} that only "muster logs" shows`}
        </span>
        {!log.error && <State state={log.hasEnded ? "Ended" : "Following"} tone={log.hasEnded ? "quiet" : "active"} />}
      </header>
      {log.error && lines.length > 0 && (
        <p className="notice bad" role="alert">
          {log.error.message}
        </p>
      )}
      {lines.length > 0 ? (
        <Lines lines={lines} pattern={pattern || undefined} showsTask={task === ALL && work.tasks.length > 1} />
      ) : log.error ? (
        <Failure error={log.error} />
      ) : (
        <Empty
          title={log.lines.length > 0 ? "No line matches" : log.hasEnded ? "It printed nothing" : "No output yet"}
        />
      )}
    </section>
  );
}

function Lines({
  lines,
  pattern,
  showsTask,
}: {
  lines: readonly LogLine[];
  pattern?: RegExp;
  showsTask: boolean;
}): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const rows = useVirtualizer({
    count: lines.length,
    getScrollElement: () => box.current,
    estimateSize: () => LINE_PX,
    overscan: 20,
  });
  useLayoutEffect(() => {
    if (isAtEnd && box.current) box.current.scrollTop = lines.length * LINE_PX;
  }, [isAtEnd, lines.length]);
  const shown = rows.getVirtualItems().flatMap(({ index }) => lines[index] ?? []);
  return (
    <div className="log">
      <div
        ref={box}
        role="log"
        aria-label="Output"
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and a keyboard must be able to do that
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          setAtEnd(scrollHeight - scrollTop - clientHeight < 2 * LINE_PX)
        }
      >
        <div
          style={{
            height: rows.getTotalSize(),
            paddingTop: rows.getVirtualItems()[0]?.start,
            lineHeight: `${LINE_PX}px`,
          }}
        >
          {shown.map(({ number, task, text, isGap }) => (
            <p key={number} data-number={number} className={isGap ? "gap" : undefined}>
              {showsTask && <span className="muted">{task} </span>}
              {pattern ? marked(text, pattern) : text}
            </p>
          ))}
        </div>
      </div>
      {!isAtEnd && (
        <button type="button" onClick={() => setAtEnd(true)}>
          Go to the end
        </button>
      )}
    </div>
  );
}

/** Splitting on a pattern that captures leaves the matches at the odd places. */
function marked(text: string, pattern: RegExp): ReactNode[] {
  // biome-ignore lint/suspicious/noArrayIndexKey: a piece has no identity but its place
  return text.split(pattern).map((piece, at) => (at % 2 === 1 ? <mark key={at}>{piece}</mark> : piece));
}
