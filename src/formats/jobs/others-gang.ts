// A submitted object waits in Muster's queue, so its pods must not wait for a PodGroup as well.

import { GANG_SIZE, OTHERS_GANG_MARKS } from "../dialects/gangs.ts";
import { KUEUE_QUEUE } from "../dialects/queues.ts";
import { BATCH_JOB } from "../kinds/index.ts";
import { gangUnderKueue, PARTIAL_ADMISSION } from "../kinds/kueue-gang.ts";
import { podSitesOf } from "../kinds/retarget.ts";
import { numberAt, textAt, withValue } from "../tree.ts";
import { podGroupOf } from "./beside.ts";
import type { JobDraft } from "./terms.ts";

const SIZE = ["spec", "template", "metadata", "annotations", GANG_SIZE];

export interface OthersGang {
  readonly size: number;
  /** Takes the marks off the object that is to be made. */
  rewrite<Value>(object: Value): Value;
}

/** Reads another scheduler's gang from the templates, and from their PodGroup if that is in the files. */
export function takeOthersGang(draft: JobDraft, pods: number): OthersGang | undefined {
  const { kind, object, overrides } = draft;
  const holders = podSitesOf(kind, object.value).map(({ at, metadata }) => object.at(...at, ...metadata));
  const marks = holders
    .flatMap((holder) => [...holder.at("labels").fields(), ...holder.at("annotations").fields()])
    .filter(({ key }) => OTHERS_GANG_MARKS.includes(key));
  const [first] = marks;
  if (!first) return takeKueuesGang(draft);
  const group = podGroupOf(kind, object.value, overrides.beside ?? []);
  const least = numberAt(group, ["spec", "minMember"]);
  const size = Math.min(least || pods, pods);
  if (group) draft.used.add(group);
  if (draft.spec.queue === undefined) draft.set("queue", textAt(group, ["spec", "queue"]), first);
  // Only the object goes to the server, and an operator's object is a gang of all its pods there.
  const together = kind === BATCH_JOB ? size : pods;
  const source = group ? "its PodGroup gives only its queue and size" : "no PodGroup is read";
  for (const mark of marks) mark.warn(`is taken off, and ${source}: the job is a gang of ${together}`);
  return {
    size: together,
    rewrite(value) {
      const bare = marks.reduce((rest, { path }) => withValue(rest, path, undefined), value);
      return kind === BATCH_JOB && !textAt(bare, SIZE) ? withValue(bare, SIZE, `${size}`) : bare;
    },
  };
}

/** An operator's job is a gang in any case. */
function takeKueuesGang({ kind, object }: JobDraft): OthersGang | undefined {
  if (kind !== BATCH_JOB || !object.at("metadata", "labels", KUEUE_QUEUE).isSet) return undefined;
  const size = gangUnderKueue(kind, object.value);
  if (size === undefined) return undefined;
  object.at(...PARTIAL_ADMISSION).take();
  return { size, rewrite: (value) => withValue(value, SIZE, `${size}`) };
}
