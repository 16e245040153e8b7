import { formatDuration } from "../../model/duration.ts";
import { isBytes, UNIT } from "../../model/quantity.ts";
import { showAmount } from "../../model/resources.ts";
import { plural } from "../../model/wording.ts";
import { largest } from "../largest.ts";
import type { State } from "../state.ts";
import type { Demand, Shape } from "../types.ts";
import { type Option, showMeter } from "./waiting.ts";

const SECOND = 1000n;
const LONGEST_LIMIT_S = 365n * 86_400n;

/** A change that would start a job sooner. Each that says "now" has been tried on the real placement code. */
export function advise(
  { waitingRoom }: State,
  demand: Demand,
  options: readonly Option[],
  priorityAhead: number | undefined,
  { startsNow, displaces }: Record<"startsNow" | "displaces", (changed: Demand) => boolean>,
): string | undefined {
  if (startsNow(demand)) return undefined;
  const seconds = largest(LONGEST_LIMIT_S, (each) => startsNow({ ...demand, timeLimitMs: Number(each * SECOND) }));
  // With a little to spare, since time goes on while a person reads this.
  if (seconds >= 2n)
    return `With a time limit of ${formatDuration(Math.ceil(Number(seconds) * 0.9) * 1000, 2)} it would start now.`;
  const smaller = adviseSmaller(demand, startsNow);
  if (smaller) return smaller;
  const excess = options.find((option) => option.excess)?.excess;
  if (excess) return `A higher limit on ${excess.resource} for ${showMeter(excess.meter)} would let it start sooner.`;
  const above = Math.max(...waitingRoom.queue(demand.queue).priorities.keys()) + 1;
  if (above > demand.priority && displaces({ ...demand, priority: above })) {
    return `With priority ${above} it would displace running jobs of its queue.`;
  }
  return priorityAhead === undefined ? undefined : `With priority ${priorityAhead + 1} it would go first in its queue.`;
}

function adviseSmaller(demand: Demand, startsNow: (changed: Demand) => boolean): string | undefined {
  const [group, other] = demand.groups;
  if (!group || other) return undefined;
  const tasks = largest(BigInt(group.together), (count) =>
    startsNow({ ...demand, groups: [{ ...group, waiting: Number(count), together: Number(count) }] }),
  );
  if (tasks > 0n) return `With ${plural(Number(tasks), "task")}, or minReplicas: ${tasks}, it would start now.`;
  for (const [resource, asked] of group.shape.resources) {
    const step = isBytes(resource) ? UNIT << 20n : resource === "cpu" ? 100n : UNIT;
    const steps = largest(asked / step, (count) => {
      const less = (shape: Shape): Shape => {
        const amount = (shape.resources.get(resource) ?? asked) - asked + count * step;
        return { ...shape, resources: new Map(shape.resources).set(resource, amount) };
      };
      const shapeOn = new Map([...(group.shapeOn ?? [])].map(([cluster, shape]) => [cluster, less(shape)]));
      return startsNow({ ...demand, groups: [{ ...group, shape: less(group.shape), shapeOn }] });
    });
    if (steps > 0n) return `With ${showAmount(resource, steps * step)} for each task it would start now.`;
  }
  return undefined;
}
