// Which queue a pod or an object names, in the words of each scheduler.
import { queueName } from "../../model/schemas/fields.ts";
import type { Marked } from "./values.ts";
import { applicationOf } from "./yunikorn.ts";

export const QUEUE = "muster.dev/queue";
export const KUEUE_QUEUE = "kueue.x-k8s.io/queue-name";
export const VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name";
/** KAI's label, and its spelling before version 0.6. */
export const KAI_QUEUES = ["kai.scheduler/queue", "runai/queue"] as const;

/** The labels and annotations that can name a queue, in order of precedence. */
const MARKS = [
  ["labels", QUEUE],
  ["annotations", QUEUE],
  ["labels", KUEUE_QUEUE],
  ["annotations", VOLCANO_QUEUE],
  ["labels", "yunikorn.apache.org/queue"],
  ["annotations", "yunikorn.apache.org/queue"],
  ["labels", KAI_QUEUES[0]],
  ["labels", KAI_QUEUES[1]],
  ["labels", "queue"],
] as const;

export interface QueueMark {
  /** The queue's name, unchecked, and without YuniKorn's `root.`. */
  readonly queue: string;
  readonly place: keyof Marked;
  readonly key: string;
  /** A mark with a lower rank takes precedence. */
  readonly rank: number;
}

export function queueMarkOn(marked: Marked, schedulerName?: string): QueueMark | undefined {
  for (const [rank, [place, key]] of MARKS.entries()) {
    const written = marked[place]?.[key];
    if (written === undefined) continue;
    if (!key.startsWith("yunikorn") && key !== "queue") return { queue: written, place, key, rank };
    // Many programs have a label called `queue` that means something else.
    const isYuniKorns = key !== "queue" || written.startsWith("root.") || schedulerName === "yunikorn";
    if (isYuniKorns || applicationOf(marked) !== undefined) return { queue: withoutRoot(written), place, key, rank };
  }
  return undefined;
}

export function withoutRoot(path: string): string {
  return path.replace(/^root\./i, "");
}

export function queueOf(marked: Marked, schedulerName?: string): string | undefined {
  const mark = queueMarkOn(marked, schedulerName);
  return mark && readQueue(`${mark.place.slice(0, -1)} ${mark.key}`, mark.queue);
}

export function readQueue(where: string, written: string): string {
  const issue = queueName.safeParse(written).error?.issues[0];
  if (issue) throw new Error(`${where}: ${issue.message}`);
  return written;
}
