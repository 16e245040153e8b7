import { KUEUE_QUEUE } from "../dialects/queues.ts";
import { listAt, numberAt, textAt, valueAt } from "../tree.ts";
import type { JobKind, ObjectState, StatusSite } from "./job-kind.ts";

export interface ObjectStatus {
  /** The state is absent for a phase that is not in the table: the job then keeps its last state. */
  readonly state?: ObjectState;
  /** The state in the object's own words. It is empty until the object's controller has written a status. */
  readonly raw: string;
  readonly reason?: string;
  readonly message?: string;
}

export function statusOf({ status: site }: JobKind, object: unknown): ObjectStatus {
  if (!site.phase) return fromConditions(site, object);
  const raw = textAt(object, site.phase) ?? "";
  const state = raw === "" ? unstated(site, object).state : stateOf(site, raw);
  const detail = (state === "succeeded" && site.outcome && textAt(object, site.outcome.field)) || "";
  const outcome = site.outcome && stateOf(site.outcome, detail);
  return {
    state: outcome ?? state,
    raw: outcome ? detail : raw,
    reason: site.reason && textAt(object, site.reason),
    message: site.message && textAt(object, site.message),
  };
}

function fromConditions(site: StatusSite, object: unknown): ObjectStatus {
  const conditions = listAt(object, ["status", "conditions"]).filter((each) => textAt(each, ["status"]) === "True");
  const known = Object.keys(site.states).flatMap((type) =>
    conditions.filter((each) => textAt(each, ["type"]) === type),
  );
  const condition = known[0] ?? conditions.at(-1);
  const raw = textAt(condition, ["type"]);
  if (raw !== undefined) {
    const [reason, message] = [textAt(condition, ["reason"]), textAt(condition, ["message"])];
    return { state: stateOf(site, raw), raw, reason, message };
  }
  return unstated(site, object);
}

function unstated({ started }: StatusSite, object: unknown): ObjectStatus {
  const hasStarted = started && valueAt(object, started) !== undefined;
  return hasStarted ? { state: "running", raw: "Running" } : { state: "pending", raw: "" };
}

function stateOf({ states }: Pick<StatusSite, "states">, phase: string): ObjectState | undefined {
  return Object.hasOwn(states, phase) ? states[phase] : undefined;
}

/** How many of the object's pods have ended for good. */
export function finishedPodsOf({ status: { finished = [] } }: JobKind, object: unknown): number {
  const sizes = finished.flatMap((path) => {
    const ranges = textAt(object, path)
      ?.split(",")
      .map((range) => range.split("-").map(Number));
    return ranges?.map(([first = 0, last = first]) => last - first + 1) ?? numberAt(object, path) ?? 0;
  });
  return sizes.reduce((sum, size) => sum + size, 0);
}

/** Whether preemption may fail the object: its controller cannot take its pods away, and counts a lost one as a failure. */
export function failsOnPodLoss({ suspend, stop, ownDeletion, isEndless }: JobKind): boolean {
  const takesPodsAway = suspend !== undefined && stop === undefined;
  return !takesPodsAway && !ownDeletion && !isEndless;
}

export function hasEnded({ state }: Pick<ObjectStatus, "state">): boolean {
  return state === "succeeded" || state === "failed" || state === "stopped";
}

/** Whether the object's spec says that it should be suspended. */
export function isSuspended({ suspend }: JobKind, object: unknown): boolean {
  return suspend !== undefined && valueAt(object, suspend) === true;
}

/**
 * Whether the object has Kueue's label and has been suspended since it was made, and so waits for a queue to release
 * it.
 */
export function isLeftSuspended(kind: JobKind, object: unknown): boolean {
  const field = (...path: string[]): unknown => valueAt(object, ["metadata", ...path]);
  const isAsMade = field("generation") === 1 && field("deletionTimestamp") === undefined;
  return isAsMade && !kind.schedules && field("labels", KUEUE_QUEUE) !== undefined && isSuspended(kind, object);
}
