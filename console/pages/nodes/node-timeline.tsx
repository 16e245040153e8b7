import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Slot } from "../../../src/model/schemas/insights.ts";
import { count, percent, withUnit } from "../../ui/amounts.ts";
import { State } from "../../ui/state.tsx";
import { clockTime, dayOf, useNow } from "../../ui/time.tsx";
import { useNodeAddress } from "./node-address.ts";
import type { NodesProps } from "./node-map.tsx";
import { describeSlot, slotAddress, usageOf } from "./node-usage.ts";

const TICKS = 6;
/** The part of the window that lies before now. */
const PAST = 0.25;
/** A bar that has less of its node than this is too thin for a name. */
const NAMED_SHARE = 0.24;

/** The part of the window that a tick's name covers, on each kind of screen. */
const LABEL = { wide: 0.06, narrow: 0.16 };

/** Draws a row for each node. Time runs across, and a row's height stands for its node's capacity. */
export function NodeTimeline({ nodes, shortNames, colourOf, spanMs }: NodesProps & { spanMs: number }): ReactNode {
  const { addressOfNode } = useNodeAddress();
  const nowMs = useNow();
  const fromMs = nowMs - spanMs * PAST;
  const across = (ms: number): string => percent(ms - fromMs, spanMs);
  const extent = (startMs: number, { endAt }: Slot) => ({
    left: across(startMs),
    right: `calc(100% - ${across(endAt ? Math.max(Date.parse(endAt), nowMs) : Infinity)})`,
  });
  const ticks = ticksIn(fromMs, spanMs);
  const labelFits = (ms: number, share: number): boolean =>
    Math.abs(ms - nowMs) > spanMs * share && ms < fromMs + spanMs * (1 - share);
  return (
    <div className="timeline">
      <div className="timeline-scale" aria-hidden="true">
        {ticks.map((ms) => (
          <span key={ms} style={{ left: across(ms) }}>
            {labelFits(ms, LABEL.wide) && (
              <time className={labelFits(ms, LABEL.narrow) ? undefined : "wide"}>
                {clockTime(ms) === "00:00" ? dayOf(ms) : clockTime(ms)}
              </time>
            )}
          </span>
        ))}
        <span className="now" style={{ left: across(nowMs) }}>
          Now
        </span>
      </div>
      {nodes.map((schedule) => {
        const { metadata, status } = schedule.node;
        const { name } = metadata;
        const { resource, capacity, shares, reserved } = usageOf(schedule);
        const reservation = schedule.reserved;
        // A reservation whose start is not known, or lies beyond the window, stands at the window's end.
        const reservedFromMs = Math.min(
          reservation?.startAt ? Date.parse(reservation.startAt) : Infinity,
          fromMs + spanMs * 0.9,
        );
        return (
          <div key={name} className="timeline-row">
            <Link href={addressOfNode(metadata)} title={name}>
              <b>{shortNames.get(name)}</b>
              <small className="muted">
                {status.state === "Healthy" ? withUnit(resource, capacity) : <State state={status.state} />}
                {schedule.gpus.stranded > 0 && `, ${count(schedule.gpus.stranded)} stranded`}
              </small>
            </Link>
            <div>
              {shares.map(({ slot, from, amount }) => {
                const place = { top: percent(from, capacity), height: percent(amount, capacity) };
                if (!slot) return <i key={from} title="Pods that are not Muster's" style={place} />;
                return (
                  <Link
                    key={from}
                    href={slotAddress(slot)}
                    className={slot.backfilled ? "backfilled" : undefined}
                    title={describeSlot(slot)}
                    aria-label={describeSlot(slot)}
                    style={{ ...place, ...extent(Date.parse(slot.startAt ?? ""), slot), color: colourOf(slot.queue) }}
                  >
                    {amount / capacity > NAMED_SHARE && <span>{slot.name}</span>}
                  </Link>
                );
              })}
              {reservation && (
                <Link
                  href={slotAddress(reservation)}
                  className="reserved"
                  title={describeSlot(reservation, true)}
                  aria-label={describeSlot(reservation, true)}
                  style={{ bottom: 0, height: percent(reserved, capacity), ...extent(reservedFromMs, reservation) }}
                >
                  {reserved / capacity > NAMED_SHARE && <span>{reservation.name}</span>}
                </Link>
              )}
            </div>
          </div>
        );
      })}
    </div>
  );
}

/** Returns the axis's ticks, which fall on round times of the local day. */
function ticksIn(fromMs: number, spanMs: number): number[] {
  const stepMs = spanMs / TICKS;
  const offsetMs = new Date(fromMs).getTimezoneOffset() * 60_000;
  const firstMs = Math.ceil((fromMs - offsetMs) / stepMs) * stepMs + offsetMs;
  return Array.from({ length: TICKS }, (_, at) => firstMs + at * stepMs);
}
