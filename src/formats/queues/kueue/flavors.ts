// A ResourceFlavor is no queue. It becomes a node group of each ClusterQueue that has quota in it.
import { z } from "zod";
import { type NodeGroupSpec, nodeGroups } from "../../../model/schemas/node-group.ts";
import { Origins } from "../../foreign/conversion.ts";
import { ManifestField } from "../../foreign/field.ts";
import { unlessEmpty } from "../../foreign/metadata.ts";

export type FlavorNodes = Pick<NodeGroupSpec, "nodes" | "taints" | "tolerations">;

export function readFlavor(flavor: ManifestField): FlavorNodes {
  const spec = flavor.at("spec");
  for (const part of ["labels", "annotations"]) flavor.at("metadata", part).take();
  spec.at("topologyName").warn("is not read here; list the Topology's levels in the cluster's spec.topology");
  const [labels, taints, tolerations] = [spec.at("nodeLabels"), spec.at("nodeTaints"), spec.at("tolerations")];
  const marksOf = (mark: ManifestField): object => ({
    key: mark.at("key").text(),
    value: mark.at("value").text(),
    effect: mark.at("effect").text(),
  });
  const nodes = {
    nodes: unlessEmpty({ matchLabels: unlessEmpty(labels.strings()) }),
    taints: unlessEmpty(taints.items().map(marksOf)),
    tolerations: unlessEmpty(
      tolerations.items().map((each) => ({
        ...marksOf(each),
        operator: each.at("operator").text(),
        tolerationSeconds: each.at("tolerationSeconds").count(),
      })),
    ),
  };
  const origins = new Origins(spec.path);
  origins.add(["flavor", 0, "nodes", "matchLabels"], labels.path);
  origins.add(["flavor", 0, "taints"], taints.path);
  origins.add(["flavor", 0, "tolerations"], tolerations.path);
  origins.checked(z.object({ flavor: nodeGroups }), { flavor: [{ name: "any", ...nodes }] });
  return nodes as FlavorNodes;
}

/** Returns undefined for a flavor that any task may use on any node. A fault in it is told when its own turn comes. */
export function nodesOf(flavor: unknown): FlavorNodes | undefined {
  try {
    return unlessEmpty(readFlavor(ManifestField.of(flavor)));
  } catch {
    return undefined;
  }
}
