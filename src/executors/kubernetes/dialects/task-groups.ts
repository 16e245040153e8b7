// Where YuniKorn makes placeholder pods for a task group, Muster allocates placeholders in the scheduler and makes no
// pods.
import type { Marked } from "../../../formats/dialects/values.ts";
import { readTaskGroups } from "../../../formats/dialects/yunikorn.ts";
import { mappingAt, valueAt } from "../../../formats/tree.ts";
import type { PodSpec, Strings } from "../../../kube/index.ts";
import type { Needs } from "../../../model/needs.ts";
import { quote } from "../../../model/wording.ts";
import type { PlaceholderByMember } from "../../pods.ts";
import { type NeedsContext, podNeeds } from "../needs/index.ts";

export function taskGroupsOf(
  marked: Marked,
  namespace: string,
  context: NeedsContext,
): PlaceholderByMember | undefined {
  const groups = readTaskGroups(marked, (group, name) => needsOf(group, name, namespace, context));
  return groups && { type: "members", ...groups };
}

function needsOf(group: unknown, name: string, namespace: string, context: NeedsContext): Needs {
  const requests = mappingAt(group, ["minResource"]);
  const rules = ["nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"];
  const spec = {
    ...Object.fromEntries(rules.map((field) => [field, valueAt(group, [field])])),
    containers: [{ name, resources: { requests } }],
  } as PodSpec;
  const labels = mappingAt(group, ["labels"]) as Strings;
  const { needs, obstacle } = podNeeds({ metadata: { namespace, labels }, spec }, context);
  if (obstacle) throw new Error(`${quote(name)}: ${obstacle.message}`);
  return needs;
}
