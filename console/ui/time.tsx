import type { ReactNode } from "react";
import { formatDuration } from "../../src/model/duration.ts";
import { Signal, useSignal } from "../api/signal.ts";

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

const now = new Signal(Date.now());
setInterval(() => document.hidden || now.set(Date.now()), 1000);

export function useNow(): number {
  return useSignal(now);
}

export const clockTime = (ms: number): string => CLOCK.format(ms);
export const dayOf = (ms: number): string => DAY.format(ms);
export const fullTime = (ms: number): string => FULL.format(ms);

/** Formats a time of day, with the date unless that is today. */
export function shortTime(ms: number): string {
  return dayOf(ms) === dayOf(Date.now()) ? clockTime(ms) : `${dayOf(ms)}, ${clockTime(ms)}`;
}

/** Seconds count only in the first minutes, so that a table of ages keeps still. */
export function showDuration(ms: number): string {
  const stepMs = ms < 120_000 ? 1000 : 60_000;
  return formatDuration(ms - (ms % stepMs), 2).replace(/(?<=[a-z])(?=\d)/, "\u00a0");
}

/** Shows a time as `5m ago` or `in 5m`. A time that is `due` and has passed is shown as "now". */
export function Relative({ at, due = false }: { at: string; due?: boolean }): ReactNode {
  const ms = Date.parse(at) - useNow();
  const past = due ? "now" : ms > -5000 ? "just now" : `${showDuration(-ms)} ago`;
  return (
    <time dateTime={at} title={fullTime(Date.parse(at))}>
      {ms >= 2000 ? `in ${showDuration(ms)}` : past}
    </time>
  );
}

export function Moment({ at }: { at: string }): ReactNode {
  return <time dateTime={at}>{fullTime(Date.parse(at))}</time>;
}

export function Elapsed({ from, to }: { from?: string; to?: string }): ReactNode {
  const nowMs = useNow();
  return from && showDuration(Math.max((to ? Date.parse(to) : nowMs) - Date.parse(from), 0));
}
