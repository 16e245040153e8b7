// A submitted object waits in Muster's queue, so its pods must not wait for a PodGroup as well.

import { isDeepStrictEqual } from "node:util";
import type { Path } from "../../model/errors.ts";
import { groupingOf, OTHERS_GANG_MARKS, SCHEDULING_GROUP } from "../dialects/gangs.ts";
import { markedAt } from "../dialects/values.ts";
import type { ManifestField } from "../foreign/field.ts";
import { ALL, type AskedGang, podSitesOf } from "../kinds/index.ts";
import { valueAt } from "../tree.ts";
import { podGroupOf, workloadOf } from "./beside.ts";
import { type GroupTerms, groupTermsOf, termsUnder } from "./group-terms.ts";
import type { JobDraft } from "./terms.ts";

export interface OthersGang {
  /** The size, for an object that would be no gang without the marks. */
  readonly size?: AskedGang;
  /** The labels, annotations and fields to take off the object that is to be made. */
  readonly marks: readonly Path[];
}

interface Site {
  readonly marks: readonly ManifestField[];
  readonly group: unknown;
}

/** Reads another scheduler's gang from the templates, and from their PodGroups if those are in the files. */
export function takeOthersGang(draft: JobDraft, pods: number): OthersGang {
  const sites = sitesOf(draft);
  const marks = sites.flatMap((site) => site.marks);
  if (marks.length === 0) return { marks: [] };
  const groups = new Map<unknown, GroupTerms>();
  for (const {
    group,
    marks: [mark],
  } of sites) {
    if (group === undefined || !mark || groups.has(group)) continue;
    const terms = groupTermsOf(group, mark);
    if (terms.least > pods && !draft.kind.hasChildren) {
      throw mark.fault(`its PodGroup needs ${terms.least} pods, and it has ${pods}; create them all with kubectl`);
    }
    if (terms.topology?.required && sites.some((site) => site.group !== group)) {
      throw mark.fault("its PodGroup's topology is for some of the pods, and Muster keeps a whole job in one domain");
    }
    if ([...groups.values()].some(({ queue = terms.queue }) => queue !== (terms.queue ?? queue))) {
      throw mark.fault("its PodGroups name different queues, and a job is in one");
    }
    groups.set(group, terms);
    takeTerms(draft, terms, mark);
    for (const used of [group, workloadOf(group, draft.overrides.beside ?? [])]) draft.used.add(used);
  }
  const size = draft.kind.isArray ? [...groups.values()][0]?.least || ALL : undefined;
  const source = groups.size > 0 ? "its PodGroup is read and not made" : "no PodGroup is read";
  const together = typeof size === "number" ? size : pods;
  for (const mark of marks) mark.warn(`is taken off, and ${source}: the job is a gang of ${together}`);
  return { size, marks: marks.map(({ path }) => path) };
}

function sitesOf({ kind, object, overrides }: JobDraft): Site[] {
  return podSitesOf(kind, object.value).map(({ at, metadata }) => {
    const holder = object.at(...at, ...metadata);
    const grouping = groupingOf(markedAt(holder.value, []), valueAt(object.value, [...at, "spec"]));
    const group = podGroupOf(grouping, object.value, overrides.beside ?? []);
    const marks = [...holder.at("labels").fields(), ...holder.at("annotations").fields()].filter(({ key }) =>
      OTHERS_GANG_MARKS.includes(key),
    );
    if (grouping?.dialect !== "kubernetes") return { marks, group };
    const field = object.at(...at, "spec", SCHEDULING_GROUP);
    // Only the PodGroup knows its topology, so the pods go on naming one that is not in the files.
    if (group === undefined) field.note("its PodGroup is not in the files, so it must be in the queue's namespace");
    return { marks: group === undefined ? marks : [field, ...marks], group };
  });
}

function takeTerms(draft: JobDraft, group: GroupTerms, mark: ManifestField): void {
  const terms = termsUnder(draft.spec, group);
  for (const key of ["queue", "timeLimit", "topology", "priorityClass"] as const) {
    if (isDeepStrictEqual(terms[key], draft.spec[key])) continue;
    if (draft.overrides.isRun && key !== "queue") {
      throw mark.fault(`the runs of a schedule cannot take their ${key} from a PodGroup; give it in the template`);
    }
    draft.set(key, terms[key], mark);
  }
}
