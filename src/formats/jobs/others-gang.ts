// A submitted object waits in Muster's queue, so its pods must not wait for a PodGroup as well.

import type { Path } from "../../model/errors.ts";
import { OTHERS_GANG_MARKS } from "../dialects/gangs.ts";
import { ALL, type AskedGang, podSitesOf } from "../kinds/index.ts";
import { numberAt, textAt } from "../tree.ts";
import { podGroupOf } from "./beside.ts";
import type { JobDraft } from "./terms.ts";

export interface OthersGang {
  /** The size, for an object that would be no gang without the marks. */
  readonly size?: AskedGang;
  /** The labels and annotations to take off the object that is to be made. */
  readonly marks: readonly Path[];
}

/** Reads another scheduler's gang from the templates, and from their PodGroup if that is in the files. */
export function takeOthersGang(draft: JobDraft, pods: number): OthersGang {
  const { kind, object, overrides } = draft;
  const holders = podSitesOf(kind, object.value).map(({ at, metadata }) => object.at(...at, ...metadata));
  const marks = holders
    .flatMap((holder) => [...holder.at("labels").fields(), ...holder.at("annotations").fields()])
    .filter(({ key }) => OTHERS_GANG_MARKS.includes(key));
  const [first] = marks;
  if (!first) return { marks: [] };
  const group = podGroupOf(kind, object.value, overrides.beside ?? []);
  if (group) draft.used.add(group);
  if (draft.spec.queue === undefined) draft.set("queue", textAt(group, ["spec", "queue"]), first);
  const size = kind.isArray ? numberAt(group, ["spec", "minMember"]) || ALL : undefined;
  const source = group ? "its PodGroup gives only its queue and size" : "no PodGroup is read";
  const together = typeof size === "number" ? Math.min(size, pods) : pods;
  for (const mark of marks) mark.warn(`is taken off, and ${source}: the job is a gang of ${together}`);
  return { size, marks: marks.map(({ path }) => path) };
}
