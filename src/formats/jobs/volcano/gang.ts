// Which of a Volcano Job's pods start together, in what order, and how many must succeed.
import { quote, suggest } from "../../../model/wording.ts";
import { wordsIn } from "../pod-group.ts";
import { type GroupDraft, type JobDraft, lowerMinimum } from "../terms.ts";
import { podsIn, type VolcanoTask } from "./tasks.ts";

/** A task with the group that it becomes. */
export type Converted = readonly [VolcanoTask, GroupDraft];

/** Volcano waits for the `minAvailable` of each task that is named, so for nothing where that is 0. */
export function dependsOnOf({ field }: VolcanoTask, tasks: readonly VolcanoTask[]): GroupDraft["dependsOn"] {
  const [names, iteration] = [field.at("dependsOn", "name"), field.at("dependsOn", "iteration")];
  const isAny = iteration.choice(["any", "all"]) === "any";
  const known = tasks.map(({ name }) => name);
  const named = wordsIn(names).map((name, at) => {
    const task = tasks[known.indexOf(name)];
    if (!task) throw names.at(at).fault(`there is no task ${quote(name)}${suggest(name, known)}`);
    return task;
  });
  const groups = named.filter(({ least }) => least > 0).map(({ group }) => group);
  if (groups.length === 0 || (isAny && groups.length < named.length)) return undefined;
  return { groups, condition: isAny ? "any" : undefined };
}

/** Pods that need no other to start, and have nothing to do with each other, are an array. */
export function setGang(draft: JobDraft, converted: readonly Converted[], needPeers: boolean): void {
  const field = draft.object.at("spec", "minAvailable");
  const groups = converted.map(([, group]) => group);
  const all = podsIn(converted.map(([task]) => task));
  const least = minAvailableOf(draft, converted);
  if (least > all) throw field.fault(`is more than the ${all} replicas of its tasks`);
  const isTied = ({ dependsOn, policies = [] }: GroupDraft): boolean =>
    dependsOn !== undefined || policies.some(({ action }) => action === "restartGang");
  const isPartitioned = ([task]: Converted): boolean => task.field.at("partitionPolicy").isSet;
  const areTied = needPeers || draft.spec.completeWith || groups.some(isTied) || converted.some(isPartitioned);
  if (least <= 1 && all > 1 && !areTied) return draft.set("gang", "none", field);

  const awaited = new Set(groups.flatMap(({ dependsOn }) => dependsOn?.groups ?? []));
  for (const [task, group] of converted) {
    // Muster adds pods to a gang one by one, which would start a part of a partition.
    if (isPartitioned([task, group])) group.minReplicas = task.replicas;
    else if (task.field.at("minAvailable").isSet || awaited.has(task.group))
      group.minReplicas = Math.max(task.least, 1);
  }
  lowerMinimum(groups, least);
  const together = (): number => groups.reduce((sum, { replicas = 1, minReplicas = replicas }) => sum + minReplicas, 0);
  if (together() > least) field.note(`is raised to ${together()}, since a gang holds room for each task's minimum`);
  for (const group of groups) {
    const { replicas = 1, minReplicas = replicas } = group;
    const raised = Math.min(replicas, minReplicas + Math.max(least - together(), 0));
    group.minReplicas = raised < replicas ? raised : undefined;
  }
  if (together() < all) draft.set("runAll", true, field);
}

/** Once all pods have ended, Volcano completes a job of which `minAvailable` succeeded, unless it has `minSuccess`. */
export function setOutcome(draft: JobDraft, converted: readonly Converted[]): void {
  const spec = draft.object.at("spec");
  const all = podsIn(converted.map(([task]) => task));
  const minSuccess = spec.at("minSuccess").count();
  if (minSuccess !== undefined) return draft.set("minSuccess", minSuccess, spec.at("minSuccess"));
  const least = minAvailableOf(draft, converted);
  const mayLosePods = converted.some(([, { policies = [] }]) => policies.some(({ action }) => action === "continue"));
  if (least === all || !mayLosePods) return;
  draft.set("maxFailures", all - least, spec.at("minAvailable"));
  // The tasks' own minimums count only if the job's covers them all.
  if (least < leastOfTasks(converted)) return;
  for (const [task, group] of converted) {
    if (task.replicas - task.least < all - least) group.maxFailures = task.replicas - task.least;
  }
}

function minAvailableOf(draft: JobDraft, converted: readonly Converted[]): number {
  return draft.object.at("spec", "minAvailable").count() || leastOfTasks(converted);
}

function leastOfTasks(converted: readonly Converted[]): number {
  return converted.reduce((sum, [{ least }]) => sum + least, 0);
}
