import type { Catalog, PartObstacle } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import type { LinkRecord } from "../../store/federation-records.ts";

export function localNotAllowed(host: string): PartObstacle {
  const message = `it could run only as local processes, and the link with ${host} does not have allowLocal`;
  return { reason: "LocalNotAllowed", message, isFinal: true };
}

export type Placed<Admitted> = { readonly admitted: Admitted } | { readonly refusal: PartObstacle };

/**
 * Admits a host's work to the link's queue. Work runs on a cluster of local processes only if it names that cluster,
 * and such clusters are named for it only if nothing else can run it and the link allows that.
 */
export function place<Admitted>(
  catalog: Catalog,
  { name, spec }: LinkRecord,
  admit: (clusters: string[] | undefined) => Admitted,
): Placed<Admitted> {
  const attempt = (clusters?: string[]): Placed<Admitted> => {
    try {
      return { admitted: admit(clusters) };
    } catch (error) {
      if (!(error instanceof MusterError)) throw error;
      return { refusal: { reason: error.code, message: error.message, isFinal: true } };
    }
  };
  const first = attempt();
  const ofQueue = catalog.inherited(spec.queue, "clusters") ?? [...catalog.clusters.keys()];
  const local = ofQueue.filter((cluster) => catalog.capabilities(cluster).includes("processes"));
  if ("admitted" in first || first.refusal.reason !== "Unsupported" || local.length === 0) return first;
  const second = attempt(local);
  if ("refusal" in second) return first;
  return spec.allowLocal ? second : { refusal: localNotAllowed(name) };
}
