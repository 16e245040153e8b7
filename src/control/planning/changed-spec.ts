// Writes a person's change into a spec. Whether the job may have it is decided elsewhere.

import { errorAt } from "../../model/errors.ts";
import { GPU, gpusIn, isGpu } from "../../model/gpus.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Group, JobSpec } from "../../model/schemas/job.ts";
import type { ValidChange } from "../../model/schemas/job-change.ts";
import { list, quote, suggest } from "../../model/wording.ts";
import { digestOf } from "../../runtime/digest.ts";

/** The change's `after` must have ids in it. Groups that do not change stay the same objects. */
export function changedSpec(spec: JobSpec, change: ValidChange): JobSpec {
  const { timeLimit = spec.timeLimit, priority = spec.priority, queue = spec.queue } = change;
  const { parallelism = spec.parallelism, after = spec.after } = change;
  if (change.parallelism !== undefined && spec.gang !== "none") {
    throw errorAt("Invalid", ["spec", "parallelism"], "parallelism is for arrays; the tasks of a gang all run at once");
  }
  const groups = changedGroups(spec.groups, change);
  return { ...spec, timeLimit, priority, queue, parallelism, after: after?.length ? after : undefined, groups };
}

function changedGroups(groups: Group[], { group: name, resources, gpuModels }: ValidChange): Group[] {
  const names = groups.map((group) => group.name);
  const refuse = (message: string): Error => errorAt("Invalid", ["spec", "group"], message);
  if (!resources && !gpuModels) {
    if (name === undefined) return groups;
    throw refuse("a group is named only for a change of its resources");
  }
  if (name === undefined && groups.length > 1) throw refuse(`the job has the groups ${list(names)}; name one of them`);
  const at = name === undefined ? 0 : names.indexOf(name);
  const old = groups[at];
  if (!old) throw refuse(`the job has no group ${quote(`${name}`)}${suggest(`${name}`, names)}`);
  const group = withResources(old, resources, gpuModels);
  return digestOf(group) === digestOf(old) ? groups : groups.with(at, group);
}

/** A count of GPUs alone keeps the models that the group had, however it named them. */
function withResources(old: Group, given: Group["resources"] = {}, models?: string[]): Group {
  const [had, asked] = [Object.keys(old.resources).find(isGpu), Object.keys(given).find(isGpu)];
  const others = (all: Group["resources"]): [string, string][] => Object.entries(all).filter(([name]) => !isGpu(name));
  const count = given[asked ?? ""] ?? old.resources[had ?? ""];
  const gpu = asked !== undefined && asked !== GPU ? asked : models ? GPU : (had ?? GPU);
  const gpus = count === undefined ? [] : [[gpu, count]];
  const resources = Object.fromEntries([...others(old.resources), ...others(given), ...gpus]);
  const { amount, model } = gpusIn(resources);
  const takesModels = amount > 0n && model === undefined;
  if (models && !takesModels) {
    const why = model === undefined ? "the group asks for no GPU" : `"${gpu}" names a model already`;
    throw errorAt("Invalid", ["spec", "gpuModels"], `${why}; ask for a number of "gpu" too`);
  }
  if (Object.keys(resources).length > LIMITS.resources) {
    throw errorAt("Invalid", ["spec", "resources"], `at most ${LIMITS.resources} resources are allowed`);
  }
  return { ...old, resources, gpuModels: takesModels ? (models ?? old.gpuModels) : undefined };
}
