import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useSearchParams } from "wouter";
import type { Kinds } from "../../src/client/client.ts";
import type { Summary } from "../../src/model/schemas/insights.ts";
import type { Page, ServerInfo } from "../../src/model/schemas/requests.ts";
import { client, insights } from "./client.ts";

type Item<Kind extends keyof Kinds> = Kinds[Kind]["item"];
type Filter<Kind extends keyof Kinds> = Partial<Kinds[Kind]["query"]>;

export function useServer(): UseQueryResult<ServerInfo> {
  return useQuery({ queryKey: ["server"], queryFn: () => client.server(), staleTime: Infinity, meta: { still: true } });
}

export function useSummary(): UseQueryResult<Summary> {
  return useQuery({ queryKey: ["summary"], queryFn: () => insights.summary() });
}

/** Fetches one page. The previous page stays on the screen until this one has come. */
export function usePage<Kind extends keyof Kinds>(kind: Kind, query: Filter<Kind>): UseQueryResult<Page<Item<Kind>>> {
  return useQuery({
    queryKey: [kind, query],
    queryFn: () => client.list(kind, query),
    placeholderData: keepPreviousData,
  });
}

/** Fetches the page of a list that the address names under this key, with its position for a `Pager`. */
export function useList<Kind extends keyof Kinds>(
  kind: Kind,
  query: Filter<Kind>,
  name = "cursor",
): UseQueryResult<Page<Item<Kind>>> {
  const [params] = useSearchParams();
  return usePage(kind, { ...query, count: true, cursor: params.get(name) ?? undefined });
}

/** Fetches every page, so it suits only kinds that have few objects. */
export function useAll<Kind extends keyof Kinds>(kind: Kind, query: Filter<Kind> = {}): UseQueryResult<Item<Kind>[]> {
  return useQuery({
    queryKey: [kind, "all", query],
    async queryFn() {
      const items: Item<Kind>[] = [];
      for await (const item of client.all(kind, query)) items.push(item);
      return items;
    },
  });
}
