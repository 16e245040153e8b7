import type { Actor } from "../../auth/actor.ts";
import type { NodeChange } from "../../executors/contract.ts";
import { CAPABILITIES } from "../../model/capabilities.ts";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { AllowedOnNode } from "../../model/schemas/node.ts";
import { type Catalog, isDrained, type KnownNode, type LiveCluster } from "../clusters/index.ts";
import type { Quarantines } from "../health/index.ts";

export interface NodeDeps {
  readonly catalog: Catalog;
  readonly quarantines: Quarantines;
}

type Step = () => unknown;

export async function changeNode(
  deps: NodeDeps,
  cluster: LiveCluster,
  node: KnownNode,
  change: NodeChange,
): Promise<void> {
  const plan = planChange(deps, cluster, node, change);
  if (plan instanceof MusterError) throw plan;
  for (const step of plan) await step();
}

export function allowedOnNode(deps: NodeDeps, actor: Actor, cluster: LiveCluster, node: KnownNode): AllowedOnNode {
  const isTaken = (drained: boolean): boolean =>
    actor.isAdmin && !(planChange(deps, cluster, node, { drained }) instanceof MusterError);
  const actions: AllowedOnNode["actions"] = [];
  if (!isDrained(node) && isTaken(true)) actions.push("drain");
  if ((isDrained(node) || node.trouble) && isTaken(false)) actions.push("restore");
  return { actions };
}

/** Returns the steps of a change, or its refusal. A quarantine is Muster's own, and the cluster stores the rest. */
function planChange(
  { catalog, quarantines }: NodeDeps,
  cluster: LiveCluster,
  node: KnownNode,
  change: NodeChange,
): Step[] | MusterError {
  const { name, executor } = cluster;
  const { trouble, description } = node;
  const release = change.drained === false ? [() => quarantines.release(cluster, description.name)] : [];
  if (change.drained === false && trouble && !isDrained(node)) {
    if (trouble.cause === "Failures") return release;
    const message = `${description.name} stays bad until ${name} no longer reports its fault: ${trouble.message}`;
    return new MusterError("Conflict", message);
  }
  if (!executor) return new MusterError("Unavailable", `${name} cannot be reached`);
  if (!executor.changeNode || !catalog.capabilities(name).includes("nodeChanges")) {
    // A quarantine can be ended even where a drain is not Muster's to end.
    if (change.drained === false && trouble?.cause === "Failures") return release;
    return new MusterError("Unsupported", `${name} cannot ${CAPABILITIES.nodeChanges}`);
  }
  const tellCluster = async (): Promise<void> => {
    try {
      await executor.changeNode?.(description.name, change);
    } catch (error) {
      if (error instanceof MusterError) throw error;
      throw new MusterError("Conflict", `cannot change ${description.name}: ${messageOf(error)}`);
    }
  };
  return [...release, tellCluster];
}
