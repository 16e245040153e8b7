import type { Clock } from "../../runtime/clock.ts";
import type { Logger } from "../../runtime/logger.ts";
import type { Scheduler } from "../../scheduler/scheduler.ts";
import type { Keyring } from "../../store/callers.ts";
import type { Committer } from "../../store/committer.ts";
import type { History } from "../../store/history.ts";
import type { Readers } from "../../store/readers.ts";
import type { Meters } from "./meters.ts";

/** What the rest of control stands on. A part takes only the members that it uses, with `Pick`. */
export interface Kernel {
  readonly clock: Clock;
  readonly log: Logger;
  readonly committer: Committer;
  /** For the server's own reads. Those of users go through `readers`. */
  readonly history: History;
  readonly readers: Readers;
  readonly keyring: Keyring;
  readonly scheduler: Scheduler;
  readonly meters?: Meters;
}

/** The scheduler has no clock, so this tells it the time before each call. */
export function withClock(scheduler: Scheduler, clock: Clock): Scheduler {
  const timed = <Target extends object>(target: Target): Target => {
    const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(target));
    const call =
      (method: string) =>
      (...args: unknown[]): unknown => {
        scheduler.setTime(clock.now());
        return Reflect.apply(Object(target)[method], target, args);
      };
    return Object.fromEntries(methods.map((method) => [method, call(method)])) as Target;
  };
  return Object.assign(timed(scheduler), { memory: timed(scheduler.memory) });
}
