import { formatDuration } from "../../model/duration.ts";
import { messageOf } from "../../model/errors.ts";
import { checkNoGangMeant, GANG_SIZE, gangSizeOf, groupingOf, OTHERS_GANG_MARKS } from "../dialects/gangs.ts";
import { type MetadataMap, markedAt } from "../dialects/values.ts";
import { readTaskGroups, TASK_GROUPS } from "../dialects/yunikorn.ts";
import { amountsIn } from "../foreign/amounts.ts";
import { ManifestField } from "../foreign/field.ts";
import type { SpecDraft } from "./terms.ts";

export interface DeclaredGang extends Pick<SpecDraft, "gang" | "gangTimeout"> {
  readonly size: number;
  readonly from: ManifestField;
}

/** The gang that a pod template declares, in Muster's or YuniKorn's words. It refuses what would keep the pods waiting. */
export function declaredGang(metadata: ManifestField): DeclaredGang | undefined {
  const annotations = metadata.at("annotations");
  const marked = markedAt(metadata.value, []);
  const grouping = groupingOf(marked);
  const isOwn = grouping?.dialect === "muster" || annotations.at(GANG_SIZE).isSet;
  const from = annotations.at(isOwn ? GANG_SIZE : TASK_GROUPS);
  from.take();
  try {
    const groups = readTaskGroups(marked, (group) => amountsIn(ManifestField.of(group).at("minResource")));
    if (isOwn) return { gang: "hard", size: gangSizeOf(marked, grouping, true) ?? 1, from };
    if (!groups) return void checkNoGangMeant({ labels: withoutOthers(marked.labels) });
    const size = groups.members.reduce((sum, { count }) => sum + count, 0);
    const gang = groups.onTimeout === "fail" ? "hard" : "soft";
    return { gang, gangTimeout: formatDuration(groups.timeoutMs), size, from };
  } catch (error) {
    throw metadata.fault(messageOf(error));
  }
}

/** Drops other schedulers' gang labels, since the conversion removes those wherever they stand. */
function withoutOthers(labels: MetadataMap): MetadataMap {
  return Object.fromEntries(Object.entries(labels).filter(([key]) => !OTHERS_GANG_MARKS.includes(key)));
}
