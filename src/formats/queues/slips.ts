import { errorAt, formatPath, type Issue } from "../../model/errors.ts";
import { nearest } from "../../model/wording.ts";

/** The fields, of any dialect, without which a queue would have fewer limits than was meant. */
const LIMITING = [
  ...[
    "spec",
    "capability",
    "reclaimable",
    "affinity",
    "parent",
    "parentQueue",
    "parentName",
    "guarantee",
    "guaranteed",
  ],
  ...["namespaceSelector", "cohortName", "borrowingLimit", "lendingLimit", "nodeLabels", "nodeTaints"],
  ...["resources", "max", "maxapplications", "limits", "maxresources", "placementrules", "filter", "childtemplate"],
];

/** Refuses a field that was never read and that is such a field misspelt, or in the wrong place. */
export function refuseSlips(warnings: readonly Issue[]): void {
  for (const { path, message } of warnings) {
    const key = `${path.at(-1)}`;
    const isFreeText = ["annotations", "properties", "data"].includes(`${path.at(-2)}`);
    const meant = !isFreeText && message.includes("has no counterpart") ? nearest(key, LIMITING) : undefined;
    if (meant === undefined) continue;
    const advice =
      meant === key ? "does not belong here; check its indentation" : `is unknown; did you mean "${meant}"?`;
    throw errorAt("Invalid", path, `${formatPath(path)}: ${advice}`);
  }
}
