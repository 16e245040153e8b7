// Gives a job the priority class and the topology that its object declares, and refuses the marks that would be lost.
import { messageOf } from "../../model/errors.ts";
import { MARKS } from "../dialects/mark-table.ts";
import { checkMarks, PLACES } from "../dialects/marks.ts";
import { WORKLOAD_CLASS } from "../dialects/priority.ts";
import { TOPOLOGY_MARKS } from "../dialects/topology.ts";
import type { ManifestField } from "../foreign/field.ts";
import { checkDeclared, markHoldersOf, priorityClassPathOf } from "../kinds/declared.ts";
import { JOB_SET, rolesOf } from "../kinds/index.ts";
import { checkOneQueue } from "../kinds/queue-name.ts";
import { topologyOf } from "../kinds/topology.ts";
import { jobSetOf } from "../kinds/train-job.ts";
import { mappingAt } from "../tree.ts";
import { runtimeOf } from "./beside.ts";
import type { JobDraft } from "./terms.ts";

const SPARK_MARK = /^spark\.kubernetes\.(?:driver|executor)\.(label|annotation)\.(.+)$/;

export function takeMarks(draft: JobDraft): void {
  const { kind, object, overrides } = draft;
  const roles = rolesOf(kind, object.value);
  checkDeclared(kind, object.value, roles);
  if (overrides.queue === undefined) checkOneQueue(kind, object.value);
  if (kind.hasRuntime) checkRuntime(draft);
  checkSparkConf(object);
  const named = topologyOf(kind, object.value, roles).whole;
  // Each run of a schedule, and each unit of an object that has several, takes a domain of its own.
  if (named && !kind.schedules && !kind.units) draft.set("topology", named.topology, object.at(...named.path));

  const holders = markHoldersOf(kind, object.value).map((path) => object.at(...path));
  const label = holders.map((holder) => holder.at("labels", WORKLOAD_CLASS)).find(({ isSet }) => isSet);
  const path = priorityClassPathOf(kind, object.value, roles);
  const field = label ?? (path && object.at(...path));
  if (draft.isLocal) field?.warn("is ignored on local, which has no priority classes");
  else if (field) {
    const classKind = label ? "WorkloadPriorityClass" : "PriorityClass";
    draft.set("priorityClass", { kind: classKind, name: `${field.value}` }, field);
    draft.origins.add(["spec", "priorityClass", "name"], field.path);
  }
  for (const mark of holders.flatMap((holder) => PLACES.flatMap((place) => holder.at(place).fields()))) {
    const use = MARKS.get(mark.key)?.use;
    if (use === "preference") mark.warn("is a preference that Muster does not weigh");
    else if (use && (use !== "honoured" || TOPOLOGY_MARKS.includes(mark.key))) mark.take();
  }
  if (named) object.at(...named.path).take();
}

function checkRuntime({ object, overrides }: JobDraft): void {
  const jobSet = jobSetOf(object.value, runtimeOf(object.value, overrides.beside ?? []));
  const roles = rolesOf(JOB_SET, jobSet);
  try {
    checkDeclared(JOB_SET, jobSet, roles);
    topologyOf(JOB_SET, jobSet, roles);
  } catch (error) {
    throw object.at("spec", "runtimeRef").fault(`in the template of that runtime, ${messageOf(error)}`);
  }
}

/** Spark's settings can mark its pods too, but the job would have waited without what such a mark says. */
function checkSparkConf(object: ManifestField): void {
  for (const [setting, value] of Object.entries(mappingAt(object.value, ["spec", "sparkConf"]))) {
    const [, place, key] = SPARK_MARK.exec(setting) ?? [];
    if (key === undefined) continue;
    const field = object.at("spec", "sparkConf", setting);
    try {
      checkMarks({ [`${place}s`]: { [key]: `${value}` } }, []);
    } catch (error) {
      throw field.fault(messageOf(error));
    }
    if (key.includes("/") && MARKS.get(key)?.use === "honoured") {
      throw field.fault(`is not read here; write it in the ${place}s of the driver and the executor`);
    }
  }
}
