// YuniKorn's applications and task groups, as their annotations are written.
import { messageOf } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import { quote, suggest } from "../../model/wording.ts";
import { isMapping, textAt, valueAt } from "../tree.ts";
import { type Marked, readCount } from "./values.ts";

export const TASK_GROUPS = "yunikorn.apache.org/task-groups";
export const TASK_GROUP_NAME = "yunikorn.apache.org/task-group-name";
export const PARAMETERS = "yunikorn.apache.org/schedulingPolicyParameters";
const APPLICATION = "yunikorn.apache.org/app-id";
const TIMEOUT = "placeholderTimeoutInSeconds";
const STYLE = "gangSchedulingStyle";
const DEFAULT_TIMEOUT_MS = 15 * 60_000;

export function applicationOf({ labels = {}, annotations = {} }: Marked): string | undefined {
  return (
    labels[APPLICATION] || annotations[APPLICATION] || labels.applicationId || labels["spark-app-selector"] || undefined
  );
}

export interface TaskGroups<Needs> {
  readonly members: readonly { readonly name: string; readonly count: number; readonly needs: Needs }[];
  readonly timeoutMs: number;
  readonly onTimeout: "fail" | "loosen";
}

/** Throws an error that names the annotation at fault. `needsOf` reads the rest of a task group. */
export function readTaskGroups<Needs>(
  { annotations = {} }: Marked,
  needsOf: (group: unknown, name: string) => Needs,
): TaskGroups<Needs> | undefined {
  const written = annotations[TASK_GROUPS];
  if (written === undefined) return undefined;
  let members: TaskGroups<Needs>["members"];
  try {
    members = membersOf(JSON.parse(written), needsOf);
  } catch (error) {
    throw new Error(
      `annotation ${TASK_GROUPS}: ${error instanceof SyntaxError ? "it is not JSON: " : ""}${messageOf(error)}`,
    );
  }
  const [own, names] = [annotations[TASK_GROUP_NAME], members.map(({ name }) => name)];
  if (own !== undefined && !names.includes(own)) {
    throw new Error(`annotation ${TASK_GROUP_NAME}: there is no task group ${quote(own)}${suggest(own, names)}`);
  }
  return { members, ...policyOf(annotations[PARAMETERS] ?? "") };
}

function membersOf<Needs>(
  groups: unknown,
  needsOf: (group: unknown, name: string) => Needs,
): TaskGroups<Needs>["members"] {
  if (!Array.isArray(groups) || groups.length === 0 || groups.length > LIMITS.groups) {
    throw new Error(`it must be a list of 1 to ${LIMITS.groups} task groups`);
  }
  const members = groups.map((group, at) => {
    const name = textAt(group, ["name"]);
    if (name === undefined) throw new Error(`[${at}] has no name`);
    if (groups.findIndex((other) => textAt(other, ["name"]) === name) < at) {
      throw new Error(`two task groups are called ${quote(name)}`);
    }
    const count = readCount(`minMember of ${quote(name)}`, valueAt(group, ["minMember"]));
    checkShapes(group, name);
    return { name, count, needs: needsOf(group, name) };
  });
  const pods = members.reduce((sum, { count }) => sum + count, 0);
  if (pods > LIMITS.gangTasks) throw new Error(`${pods} pods are too many; a gang has at most ${LIMITS.gangTasks}`);
  return members;
}

/** Checks the types of a task group's fields, which no API server has checked, as it would in a pod. */
function checkShapes(group: unknown, name: string): void {
  const check = (field: string, what: string, holds: (value: unknown) => boolean): void => {
    const value = valueAt(group, [field]);
    if (value !== undefined && !holds(value)) throw new Error(`${field} of ${quote(name)} must be ${what}`);
  };
  for (const field of ["nodeSelector", "labels"]) {
    check(
      field,
      "a mapping of texts",
      (value) => isMapping(value) && Object.values(value).every((each) => typeof each === "string"),
    );
  }
  for (const field of ["tolerations", "topologySpreadConstraints"]) {
    check(field, "a list of mappings", (value) => Array.isArray(value) && value.every(isMapping));
  }
  check("affinity", "a mapping", isMapping);
  if (!isMapping(valueAt(group, ["minResource"]))) throw new Error(`${quote(name)} has no minResource`);
}

function policyOf(written: string): Omit<TaskGroups<never>, "members"> {
  let [timeoutMs, isHard] = [DEFAULT_TIMEOUT_MS, false];
  for (const parameter of written.split(/\s+/).filter(Boolean)) {
    const [, key = parameter, value = ""] = /^(.*?)=(.*)$/.exec(parameter) ?? [];
    const refuse = (why: string): Error => new Error(`annotation ${PARAMETERS}: ${quote(parameter)} ${why}`);
    if (key === TIMEOUT) {
      if (!/^\d{1,9}$/.test(value)) throw refuse("needs a whole number of seconds");
      timeoutMs = Number(value) * 1000 || DEFAULT_TIMEOUT_MS;
    } else if (key === STYLE) {
      if (value !== "Hard" && value !== "Soft") throw refuse('needs "Hard" or "Soft"');
      isHard = value === "Hard";
    } else {
      throw refuse(`is not known${suggest(key, [TIMEOUT, STYLE])}`);
    }
  }
  return { timeoutMs, onTimeout: isHard ? "fail" : "loosen" };
}
