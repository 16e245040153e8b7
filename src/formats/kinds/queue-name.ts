import type { Path } from "../../model/errors.ts";
import { quote } from "../../model/wording.ts";
import { QUEUE, type QueueMark, queueMarkOn, withoutRoot } from "../dialects/queues.ts";
import { markedAt } from "../dialects/values.ts";
import { faultAt } from "../foreign/field.ts";
import { textAt } from "../tree.ts";
import { markHoldersOf } from "./declared.ts";
import type { JobKind } from "./job-kind.ts";
import { podSitesOf } from "./retarget.ts";

/** The queue that an object names in any dialect, on itself or on its pods, and where it does. */
export function queueNamedBy(kind: JobKind, object: unknown): { queue: string; path: Path } | undefined {
  const [best] = queueMarksOf(kind, object);
  const own = kind.queue && textAt(object, kind.queue);
  // The kind's own field says more than a label that only may be YuniKorn's.
  if (kind.queue && own && (!best || best.key === "queue")) return { queue: withoutRoot(own), path: kind.queue };
  return best && { queue: withoutRoot(best.queue), path: best.path };
}

/** Throws if the object's parts name different queues, since all of its pods are one job. */
export function checkOneQueue(kind: JobKind, object: unknown): void {
  const [best, ...others] = queueMarksOf(kind, object);
  // Muster writes its own mark over those that a submitted object had.
  const rivals = best?.key === QUEUE ? others.filter(({ rank }) => rank === best.rank) : others;
  const odd = rivals.find(({ queue }) => queue.toLowerCase() !== best?.queue.toLowerCase());
  if (!best || !odd) return;
  throw faultAt(
    odd.path,
    `another part names the queue ${quote(best.queue)}, and a ${kind.kind} is one job in one queue`,
  );
}

/** The mark of each part that has one, in order of precedence. */
function queueMarksOf(kind: JobKind, object: unknown): (QueueMark & { readonly path: Path })[] {
  const schedulers = new Map(
    podSitesOf(kind, object).map(({ at, metadata, schedulerName }) => [
      JSON.stringify([...at, ...metadata]),
      textAt(object, [...at, ...schedulerName]),
    ]),
  );
  return markHoldersOf(kind, object)
    .flatMap((holder) => {
      const mark = queueMarkOn(markedAt(object, holder), schedulers.get(JSON.stringify(holder)));
      return mark?.queue ? [{ ...mark, path: [...holder, mark.place, mark.key] }] : [];
    })
    .sort((a, b) => a.rank - b.rank);
}
