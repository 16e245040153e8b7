import type { State } from "./state.ts";
import type { Booking, Bookings } from "./types.ts";

/** The room on a node that tasks have now, and the room that is reserved. */
export function bookingsOn(state: State, cluster: string, name: string): Bookings {
  const node = state.pools.get(cluster)?.node(name);
  if (!node) return { running: [], reserved: [] };
  const running = node.residents.flatMap((resident): Booking[] => {
    const run = state.running.runs.get(resident);
    return run ? [{ hold: run.hold, terms: run.job.terms, startMs: run.startedMs, endMs: run.endMs }] : [];
  });
  const reservation = state.reservations.on(node);
  if (!reservation) return { running, reserved: [] };
  const { startMs, plan, ticket } = reservation;
  const times = { startMs, endMs: startMs + (ticket.terms.timeLimitMs ?? Infinity) };
  const holds = plan.holds.filter((hold) => hold.node === name);
  return { running, reserved: holds.map((hold) => ({ hold, terms: ticket.terms, ...times })) };
}
