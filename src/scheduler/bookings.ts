import type { State } from "./state.ts";
import type { Booking, Bookings } from "./types.ts";

/** Lists the allocations that are on a node now, and those that are reserved there. */
export function bookingsOn(state: State, cluster: string, name: string): Bookings {
  const node = state.pools.get(cluster)?.node(name);
  if (!node) return { running: [], reserved: [] };
  const running = node.allocations.flatMap((onNode): Booking[] => {
    const run = state.running.runs.get(onNode);
    return run && !state.foreign.has(run)
      ? [{ allocation: run.allocation, terms: run.job.terms, startMs: run.startedMs, endMs: run.endMs }]
      : [];
  });
  const reservation = state.reservations.on(node);
  if (!reservation) return { running, reserved: [] };
  const { startMs, plan, entry } = reservation;
  const times = { startMs, endMs: startMs + (entry.terms.timeLimitMs ?? Infinity) };
  const allocations = plan.allocations.filter((allocation) => allocation.node === name);
  return { running, reserved: allocations.map((allocation) => ({ allocation, terms: entry.terms, ...times })) };
}
