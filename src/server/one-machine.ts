import { hostname } from "node:os";
import type { AnyKind } from "../executors/pods.ts";
import type { LeaderElection } from "../store/leader-election.ts";
import type { Store } from "../store/store.ts";
import type { ServerContext } from "./context.ts";

/**
 * Local tasks are known only to the replica that started them. Any other would take them for lost and run them again,
 * so to it a local cluster is out of reach.
 */
export async function executorsHere(
  { executors, home }: ServerContext,
  election: LeaderElection,
  store: Store,
): Promise<AnyKind[]> {
  const here = `${hostname()}:${home.dir}`;
  const isFree = (await store.clusters()).every(({ spec }) => spec.executor !== "local");
  const owner = await election.claimLocalMachine(here, isFree);
  const refuse = (): never => {
    throw new Error(`it belongs to the replica at ${owner}, which does not lead`);
  };
  return executors.map((kind) => (kind.name === "local" && owner !== here ? { ...kind, create: refuse } : kind));
}
