// What the pods of an object will need, by its templates, before any of them exists.
import { markedAt } from "../../../formats/dialects/values.ts";
import { ManifestField } from "../../../formats/foreign/field.ts";
import { requestsOfRole } from "../../../formats/jobs/object-groups.ts";
import { type PodRole, templateOf } from "../../../formats/kinds/index.ts";
import { valueAt } from "../../../formats/tree.ts";
import type { PodSpec } from "../../../kube/index.ts";
import { MusterError, type Path } from "../../../model/errors.ts";
import { GPU } from "../../../model/gpus.ts";
import type { Needs } from "../../../model/needs.ts";
import type { Amounts } from "../../../model/resources.ts";
import { withSources } from "../devices/sources.ts";
import { type NeedsContext, podNeeds } from "../needs/index.ts";

/** Returns nothing for a role that cannot be read. Its controller will say what is wrong with it. */
export function needsOfRole(
  object: unknown,
  role: PodRole,
  namespace: string,
  context: NeedsContext,
): Needs | undefined {
  const template = templateOf(object, role);
  const { labels } = role.template ? markedAt(template, ["metadata"]) : markedAt(object, role.path);
  const spec = (role.template ? valueAt(template, ["spec"]) : placementAt(object, role.path)) as PodSpec;
  const { needs: ofSpec } = podNeeds({ metadata: { namespace, labels }, spec }, context);
  const written = role.template ? ofSpec.resources : sparkResources(object, role);
  if (ofSpec.rules?.obstacle?.reason === "MalformedPod" || !written) return undefined;
  const needs = role.template ? ofSpec : withSources({ ...ofSpec, resources: written }, context.devices);
  const { resources, identity } = needs;
  // The operator may yet make the claims and add the labels that these rules require, and admission may add
  // tolerations.
  const { obstacle, affinity: _, tolerations = [], ...rest } = needs.rules ?? {};
  const ofGpus = resources.has(GPU) ? [{ key: context.gpuResource }] : [];
  const rules = { ...rest, tolerations: [...tolerations, ...ofGpus] };
  return { resources, identity, rules, caveat: obstacle ?? needs.caveat };
}

/** A Spark role has a pod's fields for where it goes, though none of its containers. */
function placementAt(object: unknown, role: Path): object {
  const fields = ["nodeSelector", "tolerations", "affinity"].map((field) => [
    field,
    [role, [...role, "template", "spec"], role.slice(0, -1)].map((at) => valueAt(object, [...at, field])).find(Boolean),
  ]);
  return { ...Object.fromEntries(fields), containers: [] };
}

function sparkResources(object: unknown, role: PodRole): Amounts | undefined {
  try {
    return new Map([...requestsOfRole(ManifestField.of(object), role)].filter(([, amount]) => amount > 0n));
  } catch (error) {
    if (error instanceof MusterError) return undefined;
    throw error;
  }
}
