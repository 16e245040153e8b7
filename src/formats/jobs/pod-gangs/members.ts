// What a bare Pod in some files says of the gang that it is in.
import { formatDuration } from "../../../model/duration.ts";
import { messageOf } from "../../../model/errors.ts";
import {
  declaresGang,
  type Grouping,
  gangSizeOf,
  groupingOf,
  hasPodGroup,
  isGang,
  keyOf,
  SCHEDULING_GROUP,
} from "../../dialects/gangs.ts";
import { PLACES } from "../../dialects/marks.ts";
import { markedAt } from "../../dialects/values.ts";
import { PARAMETERS, readTaskGroups, TASK_GROUP_NAME } from "../../dialects/yunikorn.ts";
import { ManifestField } from "../../foreign/field.ts";
import { jobKindOf, POD } from "../../kinds/index.ts";
import { mappingAt, textAt, valueAt, withValue } from "../../tree.ts";
import { podGroupOf, workloadOf } from "../beside.ts";
import { type GroupTerms, groupTermsOf } from "../group-terms.ts";
import type { SpecDraft } from "../terms.ts";

export interface Member {
  /** The key that all Pods of the gang have. */
  readonly key: string;
  readonly grouping: Grouping;
  /** The Pod without the marks of its gang. */
  readonly alone: object;
  /** The mark at which a fault of the gang is shown. */
  readonly mark: ManifestField;
  /** The name that the gang has for Pods like this one. */
  readonly role: string | undefined;
  /** What the Pod knows of the whole gang. Under YuniKorn, only one of the Pods need know. */
  readonly gang: DeclaredPods | undefined;
  readonly used: readonly unknown[];
}

export interface DeclaredPods extends GroupTerms, Pick<SpecDraft, "gang" | "gangTimeout"> {
  /** How many of the Pods must be of each role. */
  readonly roles?: Readonly<Record<string, unknown>>;
}

/** Returns nothing for anything but a Pod that is in a gang. */
export function memberOf(value: object, beside: readonly unknown[]): Member | undefined {
  if (jobKindOf(value) !== POD) return undefined;
  const marked = markedAt(value, ["metadata"]);
  const grouping = groupingOf(marked, valueAt(value, ["spec"]));
  if (!grouping || !isGang(grouping, marked)) return undefined;
  const pod = ManifestField.of(value);
  const marks = [
    pod.at("spec", SCHEDULING_GROUP),
    ...PLACES.flatMap((place) => pod.at("metadata", place).fields()).filter(({ key }) => declaresGang(key)),
    pod.at("metadata", "annotations", PARAMETERS),
  ].filter((field) => field.value !== undefined);
  const [mark = pod] = marks;
  const group = podGroupOf(grouping, value, beside);
  if (hasPodGroup(grouping) && group === undefined) {
    throw mark.fault("its PodGroup is not in the files, so the Pod would start alone; submit them together");
  }
  const { labels, annotations } = marked;
  const roleMark = grouping.dialect === "yunikorn" ? TASK_GROUP_NAME : "volcano.sh/task-spec";
  return {
    key: keyOf(textAt(value, ["metadata", "namespace"]) ?? "", grouping),
    grouping,
    alone: marks.reduce((rest, { path }) => withValue(rest, path, undefined), value),
    mark,
    role: annotations[roleMark] ?? labels[roleMark],
    gang:
      group === undefined
        ? declaredBy(pod, grouping, mark)
        : { ...groupTermsOf(group, mark), roles: mappingAt(group, ["spec", "minTaskMember"]) },
    used: [group, workloadOf(group, beside)],
  };
}

function declaredBy(pod: ManifestField, grouping: Grouping, mark: ManifestField): DeclaredPods | undefined {
  const marked = markedAt(pod.value, ["metadata"]);
  try {
    if (grouping.dialect !== "yunikorn") return { least: gangSizeOf(marked, grouping, false) ?? 1 };
    const groups = readTaskGroups(marked, () => undefined);
    return (
      groups && {
        least: groups.members.reduce((sum, { count }) => sum + count, 0),
        roles: Object.fromEntries(groups.members.map(({ name, count }) => [name, count])),
        gang: groups.onTimeout === "fail" ? "hard" : "soft",
        gangTimeout: formatDuration(groups.timeoutMs),
      }
    );
  } catch (error) {
    throw mark.fault(messageOf(error));
  }
}
