import type { ReactNode } from "react";
import { jobLifecycle } from "../../../src/model/lifecycles/job.ts";
import type { Event } from "../../../src/model/schemas/event.ts";
import type { Job } from "../../../src/model/schemas/job.ts";
import { usePage } from "../../api/queries.ts";
import { Panel } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { toneOf } from "../../ui/state.tsx";
import { fullTime, shortTime, showDuration, useNow } from "../../ui/time.tsx";

const MOST_EVENTS = 200;
const MOST_SPANS = 12;
/** A state that was passed through in less than this is left to the list of events. */
const FLEETING_MS = 500;

export function StateTimeline({ job }: { job: Job }): ReactNode {
  const events = usePage("events", { job: job.metadata.id, kind: "Job", limit: MOST_EVENTS });
  const nowMs = useNow();
  const isOver = jobLifecycle.isFinal(job.status.state);
  return (
    <Panel title="Timeline">
      <Loaded query={events}>
        {({ items, next }) => {
          const spans = spansOf(items.toReversed(), nowMs);
          return (
            <ol className="spans">
              {(next || spans.length > MOST_SPANS) && <li className="quiet">Earlier states are among its events</li>}
              {spans.slice(-MOST_SPANS).map(({ id, state, fromMs, ms, isLast }) => (
                <li key={id} className={toneOf(state)} style={{ flexGrow: isLast && isOver ? 0 : Math.max(ms, 1) }}>
                  <b>{state}</b>
                  <span title={fullTime(fromMs)}>
                    {shortTime(fromMs)}
                    {!(isLast && isOver) && ` · ${showDuration(ms)}${isLast ? " so far" : ""}`}
                  </span>
                </li>
              ))}
            </ol>
          );
        }}
      </Loaded>
    </Panel>
  );
}

function spansOf(events: readonly Event[], nowMs: number) {
  const changes = events.filter(({ state }) => state).filter(({ state }, at, all) => state !== all[at - 1]?.state);
  const spans = changes.map(({ id, state = "", at }, position) => {
    const [fromMs, next] = [Date.parse(at), changes[position + 1]];
    return { id, state, fromMs, ms: Math.max((next ? Date.parse(next.at) : nowMs) - fromMs, 0), isLast: !next };
  });
  return spans.filter(({ state, ms, isLast }) => isLast || ms >= FLEETING_MS || state === "Running");
}
