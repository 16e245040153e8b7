import type { NodeChange } from "../../executors/contract.ts";
import { CAPABILITIES } from "../../model/capabilities.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { Catalog, LiveCluster } from "../clusters/index.ts";

export async function changeNode(
  catalog: Catalog,
  cluster: LiveCluster,
  node: string,
  change: NodeChange,
): Promise<void> {
  const { name, executor } = cluster;
  if (!executor) throw new MusterError("Unavailable", `${name} cannot be reached`);
  if (!executor.changeNode || !catalog.capabilities(name).includes("nodeChanges")) {
    throw new MusterError("Unsupported", `${name} cannot ${CAPABILITIES.nodeChanges}`);
  }
  try {
    await executor.changeNode(node, change);
  } catch (error) {
    if (error instanceof MusterError) throw error;
    throw new MusterError("Conflict", `cannot change ${node}: ${messageOf(error)}`);
  }
}
