import type { Path } from "../../model/errors.ts";
import { nearest } from "../../model/wording.ts";
import { faultAt } from "../foreign/field.ts";
import { MARKS, SCHEDULER_PREFIXES } from "./mark-table.ts";
import type { Marked } from "./values.ts";

export const PLACES = ["labels", "annotations"] as const;

const ALLOW_PREEMPTION = "yunikorn.apache.org/allow-preemption";

/** Throws at the first mark that Muster would not honour. `at` is where the labels and annotations stand. */
export function checkMarks(marked: Marked, at: Path): void {
  for (const place of PLACES) {
    for (const key in marked[place]) {
      const why = whyRefused(marked, place, key);
      if (why !== undefined) throw faultAt([...at, place, key], why);
    }
  }
}

function whyRefused(marked: Marked, place: keyof Marked, key: string): string | undefined {
  const rule = MARKS.get(key);
  if (!rule) return whyUnknown(key);
  if (rule.use === "refused") {
    const isHarmless = (rule.place ?? place) !== place || rule.unless?.(marked[place]?.[key] ?? "", marked);
    return isHarmless ? undefined : rule.why;
  }
  if (rule.use !== "honoured" || !rule.place || marked[rule.place]?.[key] !== undefined) return undefined;
  return `must be ${rule.place === "labels" ? "a label" : "an annotation"}`;
}

function whyUnknown(key: string): string | undefined {
  const prefix = SCHEDULER_PREFIXES.find((each) => key.startsWith(each));
  if (prefix === undefined) return undefined;
  const name = key.slice(prefix.length);
  const names = [...MARKS.keys()].filter((each) => each.startsWith(prefix)).map((each) => each.slice(prefix.length));
  const near = nearest(name, names) ?? names.find((each) => each.startsWith(name));
  const meant = near === undefined ? nearest(key, MARKS.keys()) : prefix + near;
  return `Muster does not know this mark; ${meant ? `did you mean "${meant}"?` : "remove it if the job can do without"}`;
}

/** Whether a pod or a PriorityClass lets YuniKorn preempt freely, if it says. Otherwise its pods are preempted last. */
export function allowsPreemption({ labels, annotations }: Marked): boolean | undefined {
  const written = annotations?.[ALLOW_PREEMPTION] ?? labels?.[ALLOW_PREEMPTION];
  return written === undefined ? undefined : written !== "false";
}
