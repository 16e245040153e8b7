import type { QueueRecord } from "../../store/records.ts";
import type { Catalog } from "./catalog.ts";

/**
 * The queues that a name may mean, for a pod or object in `namespace`. In order: an alias in that namespace, the
 * queue's own name, an alias for all namespaces, and, only where no namespace is known, an alias in any. The aliases
 * of a queue from one cluster's object do not apply in another `cluster`.
 */
export function queuesCalled(catalog: Catalog, name: string, namespace?: string, cluster?: string): string[] {
  const isVisible = ({ source }: QueueRecord): boolean => !source || (cluster ?? source.cluster) === source.cluster;
  const having = (matches: (alias: string) => boolean): string[] =>
    [...catalog.queues.values()].flatMap((queue) =>
      queue.spec.aliases?.some(matches) && isVisible(queue) ? queue.name : [],
    );
  const own = namespace === undefined ? [] : having((alias) => alias === `${namespace}/${name}`);
  if (own.length > 0) return own;
  if (catalog.queues.has(name)) return [name];
  const shared = having((alias) => alias === name);
  return shared.length > 0 || namespace !== undefined ? shared : having((alias) => alias.endsWith(`/${name}`));
}
