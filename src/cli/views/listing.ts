import type { Kinds, MusterClient } from "../../client/client.ts";
import { MusterError } from "../../model/errors.ts";
import { LIMITS } from "../../model/limits.ts";
import type { Page } from "../../model/schemas/requests.ts";
import { UsageError } from "../exit.ts";
import type { ListedItem, ListedKind } from "./view.ts";

export type Query<K extends ListedKind> = Partial<Kinds[K]["query"]>;

/** Returns the first `most` matches as one page, however many requests that takes. */
export function fetchUpTo<K extends ListedKind>(
  client: MusterClient,
  kind: K,
  query: Query<K>,
  most = Number.POSITIVE_INFINITY,
): Promise<Page<ListedItem<K>>> {
  return readPages((page) => client.list(kind, { ...query, ...page }).catch(blameFilters), most);
}

export async function readPages<Each>(
  read: (page: { limit: number; cursor: string | undefined }) => Promise<Page<Each>>,
  most = Number.POSITIVE_INFINITY,
): Promise<Page<Each>> {
  const items: Each[] = [];
  let next: string | undefined;
  do {
    const page = await read({ limit: Math.min(most - items.length, LIMITS.pageSize), cursor: next });
    items.push(...page.items);
    next = page.next;
  } while (next !== undefined && items.length < most);
  return { items, next };
}

/** All that can be invalid in a listing is a filter that was typed. */
function blameFilters(error: unknown): never {
  throw error instanceof MusterError && error.code === "Invalid" ? new UsageError(error.message) : error;
}
