import { isDeepStrictEqual } from "node:util";
import { gpusIn, isGpu, modelResource } from "../../model/gpus.ts";
import { addTo, toAmounts } from "../../model/resources.ts";
import type { Group } from "../../model/schemas/job.ts";
import type { ApprovalRule } from "../../model/schemas/link.ts";

/** Variables that would let a pinned command in a pinned image do something else. A rule admits one only by name. */
const UNSAFE_VARIABLES = [
  // These variables load code.
  /^(LD_|DYLD_|GCONV_|GLIBC_|BASH|OPENSSL_|GIT_|CUDA_INJECTION)|PATH$|PLUGIN|PRELOAD|_LIBRARY$/,
  /^(PYTHON(?!UNBUFFERED$|HASHSEED$)|NODE_|PERL|RUBY|_?JAVA_|JDK_|R_|LUA_|JULIA_|DOTNET_|CORECLR_)/,
  /^(ENV|HOME|SHELL|SHELLOPTS|ZDOTDIR|IFS|PS4|BROWSER|PAGER|EDITOR|XDG_.*)$/,
  // These say where code comes from, and where data goes.
  /^(PIP_|UV_|CONDA_|NPM_CONFIG_|SSL_CERT_|HF_ENDPOINT|AWS_ENDPOINT)|_PROXY$|_CA_BUNDLE$/i,
  // These give GPUs past the cap, or a dataset with no grant.
  /^(NVIDIA_|MUSTER_)|_VISIBLE_DEVICES$/,
];
const UNCAPPED_UNLESS_NAMED = ["cpu", "memory"];

/** Says whether each group is one that a rule pins, and the groups of each rule stay within its cap together. */
export function rulesAdmit(rules: readonly ApprovalRule[], groups: readonly Group[]): boolean {
  const totals = new Map<ApprovalRule, Map<string, bigint>>();
  return groups.every((group) =>
    rules.some((rule) => {
      const total = new Map(totals.get(rule));
      addTo(total, demandOf(rule, group), group.replicas);
      return pins(rule, group) && isWithin(rule, total) && totals.set(rule, total);
    }),
  );
}

function pins(rule: ApprovalRule, group: Group): boolean {
  const { image, command, workingDir, resources, env = {}, podTemplate = {}, nodeSelector = {} } = group;
  const isAllowed = (name: string): boolean =>
    rule.env?.includes(name) ?? !UNSAFE_VARIABLES.some((each) => each.test(name));
  return (
    image === rule.image &&
    isDeepStrictEqual(command, rule.command) &&
    workingDir === rule.workingDir &&
    Object.keys({ ...podTemplate, ...nodeSelector }).length === 0 &&
    Object.entries(env).every(([name, value]) => typeof value === "string" && isAllowed(name)) &&
    // A task that asks for no memory has no limit.
    (rule.max.memory === undefined || Boolean(toAmounts(resources).get("memory")))
  );
}

/**
 * Returns one task's demand. A GPU of one model counts as a GPU too, and a plain one as each capped model that it might
 * get.
 */
function demandOf(rule: ApprovalRule, { resources, gpuModels }: Group): Map<string, bigint> {
  const demand = new Map(toAmounts(resources));
  const { amount, model } = gpusIn(resources);
  if (amount === 0n) return demand;
  const possible = (model === undefined ? gpuModels : [model])?.map(modelResource);
  const capped = rule.max.gpu === undefined ? [] : Object.keys(rule.max).filter(isGpu);
  for (const name of ["gpu", ...capped.filter((each) => possible?.includes(each) ?? true)]) demand.set(name, amount);
  return demand;
}

function isWithin(rule: ApprovalRule, total: ReadonlyMap<string, bigint>): boolean {
  const max = toAmounts(rule.max);
  const ofNamedModels = [...total].reduce(
    (sum, [name, amount]) => (name.startsWith("gpu/") && max.has(name) ? sum + amount : sum),
    0n,
  );
  return [...total].every(([name, amount]) => {
    const most = max.get(name);
    if (most !== undefined) return amount <= most;
    if (name === "gpu") return amount === ofNamedModels;
    return isGpu(name) ? max.has("gpu") : UNCAPPED_UNLESS_NAMED.includes(name);
  });
}
