import type { Path } from "../../model/errors.ts";
import { queueMarkOn, withoutRoot } from "../dialects/queues.ts";
import { markedAt } from "../dialects/values.ts";
import { textAt } from "../tree.ts";
import type { JobKind } from "./job-kind.ts";
import { innerMetadataOf, podSitesOf } from "./retarget.ts";

/** The queue that an object names in any dialect, on itself or on its pods, and where it does. */
export function queueNamedBy(kind: JobKind, object: unknown): { queue: string; path: Path } | undefined {
  const schedulers = new Map(
    podSitesOf(kind, object).map(({ at, metadata, schedulerName }) => [
      JSON.stringify([...at, ...metadata]),
      textAt(object, [...at, ...schedulerName]),
    ]),
  );
  const [best] = [["metadata"], ...innerMetadataOf(kind, object)]
    .flatMap((holder) => {
      const mark = queueMarkOn(markedAt(object, holder), schedulers.get(JSON.stringify(holder)));
      return mark?.queue ? [{ ...mark, path: [...holder, mark.place, mark.key] }] : [];
    })
    .sort((a, b) => a.rank - b.rank);
  const own = kind.queue && textAt(object, kind.queue);
  // The kind's own field says more than a label that only may be YuniKorn's.
  if (kind.queue && own && (!best || best.key === "queue")) return { queue: withoutRoot(own), path: kind.queue };
  return best && { queue: withoutRoot(best.queue), path: best.path };
}
