import type { ReactNode } from "react";
import type { NodeSchedule } from "../../../src/model/schemas/insights.ts";
import { percent, showAmount, withUnit } from "../../ui/amounts.ts";
import { useQueueColours } from "../../ui/queue-colours.ts";
import { State } from "../../ui/state.tsx";
import { describeSlot, idleReserved, type NodeUsage, usageOf } from "./node-usage.ts";

/** With more GPUs than this, a node is drawn as one bar, as it is when it has none. */
const MOST_CELLS = 16;

export function NodeMap({
  nodes,
  onChoose,
}: {
  nodes: readonly NodeSchedule[];
  onChoose: (name: string) => void;
}): ReactNode {
  const colourOf = useQueueColours();
  return (
    <ul className="node-map">
      {nodes.map((schedule) => {
        const { metadata, status } = schedule.node;
        const usage = usageOf(schedule);
        const { resource, capacity, used } = usage;
        const cells = resource === "gpu" && capacity <= MOST_CELLS ? Math.ceil(capacity) : 1;
        const { reserved } = schedule;
        const running = [...new Set(schedule.running.map(({ name }) => name))].join(", ");
        return (
          <li key={metadata.name}>
            <button
              type="button"
              className={status.state === "Healthy" ? undefined : "unwell"}
              onClick={() => onChoose(metadata.name)}
            >
              <span className="row">
                <b title={metadata.name}>{metadata.name}</b>
                <span className="muted">
                  {showAmount(resource, used)}/{withUnit(resource, capacity)}
                </span>
              </span>
              <span className="cells">
                {Array.from({ length: cells }, (_, at) => (capacity * at) / cells).map((from) => (
                  <Cell key={from} usage={usage} from={from} size={capacity / cells} colourOf={colourOf} />
                ))}
              </span>
              <small className="muted" title={running}>
                {running || (used > 0 ? "Others' pods" : "Idle")}
              </small>
              {status.state !== "Healthy" && <State state={status.state} />}
              {reserved && (
                <small className="waiting" title={describeSlot(reserved, true)}>
                  Reserved for {reserved.name}
                </small>
              )}
            </button>
          </li>
        );
      })}
    </ul>
  );
}

interface CellProps {
  usage: NodeUsage;
  from: number;
  size: number;
  colourOf: (queue: string) => string;
}

/** Draws one GPU's worth of the node, which several tasks may share. */
function Cell({ usage, from, size, colourOf }: CellProps): ReactNode {
  const overlap = (start: number, end: number): number => Math.min(end, from + size) - Math.max(start, from);
  const kept = overlap(usage.capacity - idleReserved(usage), usage.capacity);
  const isPromised = kept <= 0 && overlap(usage.capacity - usage.reserved, usage.capacity) > 0;
  return (
    <span className={isPromised ? "promised" : undefined}>
      {usage.shares.map(({ slot, from: start, amount }) => {
        const part = overlap(start, start + amount);
        const style = { width: percent(part, size), color: slot ? colourOf(slot.queue) : "var(--other)" };
        return (
          part > 0 && <i key={start} style={style} title={slot ? describeSlot(slot) : "Pods that are not Muster's"} />
        );
      })}
      {kept > 0 && <i className="reserved" style={{ width: percent(kept, size) }} />}
    </span>
  );
}
