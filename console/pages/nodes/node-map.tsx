import type { ReactNode } from "react";
import { Link } from "wouter";
import type { NodeSchedule } from "../../../src/model/schemas/insights.ts";
import { percent, showAmount, withUnit } from "../../ui/amounts.ts";
import type { ColourOf } from "../../ui/queue-colours.ts";
import { State } from "../../ui/state.tsx";
import { useNodeAddress } from "./node-address.ts";
import { describeSlot, idleReserved, type NodeUsage, usageOf } from "./node-usage.ts";

/** With more GPUs than this, a node is drawn as one bar, as it is when it has none. */
const MOST_CELLS = 16;
/** A longer name leaves no room beside it for the node's use. */
const SHORT_NAME = 10;

export interface NodesProps {
  nodes: readonly NodeSchedule[];
  shortNames: ReadonlyMap<string, string>;
  colourOf: ColourOf;
}

export function NodeMap({ nodes, shortNames, colourOf }: NodesProps): ReactNode {
  const { addressOfNode } = useNodeAddress();
  const hasLongNames = [...shortNames.values()].some(({ length }) => length > SHORT_NAME);
  return (
    <ul className={hasLongNames ? "node-map long-names" : "node-map"}>
      {nodes.map((schedule) => {
        const { node, reserved, hindrance } = schedule;
        const { metadata, status } = node;
        const usage = usageOf(schedule);
        const { resource, capacity, used } = usage;
        const cells = resource === "gpu" && capacity <= MOST_CELLS ? Math.ceil(capacity) : 1;
        const running = [...new Set(schedule.running.map(({ name }) => name))].join(", ");
        return (
          <li key={metadata.name}>
            <Link href={addressOfNode(metadata)} className={status.state === "Healthy" ? undefined : "unwell"}>
              <b title={metadata.name}>{shortNames.get(metadata.name)}</b>
              <span className="use muted">
                {showAmount(resource, used)}/{withUnit(resource, capacity)}
              </span>
              <span className={`cells ${hindrance?.kind ?? ""}`}>
                {Array.from({ length: cells }, (_, at) => (capacity * at) / cells).map((from) => (
                  <Cell key={from} usage={usage} from={from} size={capacity / cells} colourOf={colourOf} />
                ))}
              </span>
              <small className="work muted" title={running}>
                {running || (used > 0 ? "Others' pods" : "Idle")}
              </small>
              {status.state !== "Healthy" && <State state={status.state} />}
              {hindrance?.kind === "stranded" && (
                <small className="stranded" title={hindrance.message}>
                  {withUnit("gpu", schedule.gpus.stranded)} stranded
                </small>
              )}
              {reserved && (
                <small className="waiting" title={describeSlot(reserved, true)}>
                  Reserved for <span>{reserved.name}</span>
                </small>
              )}
            </Link>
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
  colourOf: ColourOf;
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
        const style = { width: percent(part, size), color: slot ? colourOf(slot.queue) : "var(--foreign)" };
        return (
          part > 0 && <i key={start} style={style} title={slot ? describeSlot(slot) : "Pods that are not Muster's"} />
        );
      })}
      {kept > 0 && <i className="reserved" style={{ width: percent(kept, size) }} />}
    </span>
  );
}
