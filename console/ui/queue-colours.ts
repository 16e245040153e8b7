import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { topOf } from "../../src/model/queue-path.ts";
import { client } from "../api/client.ts";

/** People cannot tell more colours than these apart. */
const COLOURS = 12;
const NAMES_FRESH_MS = 60_000;

/** The colour of all the queues that have none of their own. Whatever shows it must name it in a legend. */
export const OTHER_QUEUES = "var(--series-rest)";

export type ColourOf = (queue: string) => string;

/** Returns the names of the queues at the top of the tree, which seldom change. */
export function useTopQueues(): readonly string[] {
  const { data = [] } = useQuery({
    queryKey: ["top queues"],
    async queryFn() {
      const tops = new Set<string>();
      for await (const { metadata } of client.all("queues")) tops.add(topOf(metadata.name));
      return [...tops];
    },
    staleTime: NAMES_FRESH_MS,
    refetchInterval: NAMES_FRESH_MS,
    meta: { still: true },
  });
  return data;
}

/**
 * Gives colours to the top queues that are shown together, which must come busiest first. The queues under each share
 * its colour. On a site with no more queues than colours, each has the same one on every page.
 */
export function useQueueColours(shown: readonly string[]): ColourOf {
  // Many sites leave the default queue idle, so it is the last to be given a colour.
  const all = [...useTopQueues().filter((name) => name !== "default"), "default"].join();
  const coloured = shown.slice(0, COLOURS).sort().join();
  return useMemo(() => {
    const owners = shareColours(coloured.split(","), all.split(","));
    return (queue) => {
      const colour = owners.indexOf(topOf(queue));
      return colour < 0 ? OTHER_QUEUES : `var(--series-${colour})`;
    };
  }, [coloured, all]);
}

/** Returns the queue that has each colour. A queue has its usual one, unless another has taken that. */
function shareColours(queues: readonly string[], all: readonly string[]): (string | undefined)[] {
  const owners = Array.from({ length: COLOURS }, (_, at) => queues.find((name) => all.indexOf(name) % COLOURS === at));
  const displaced = queues.filter((name) => !owners.includes(name));
  return owners.map((owner) => owner ?? displaced.shift());
}
