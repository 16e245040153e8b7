import { useMemo } from "react";
import { useAll } from "../api/queries.ts";

const COLOURS = 6;

export function topOf(queue: string): string {
  return queue.replace(/\..*/, "");
}

/** Each queue at the top of the tree has one colour on every page, which those under it share. */
export function useQueueColours(): (queue: string) => string {
  const names = useAll("queues").data?.map(({ metadata }) => metadata.name) ?? [];
  // Many sites leave the default queue idle, so it is the last to be given a colour.
  const tops = [...names.filter((name) => name === topOf(name) && name !== "default"), "default"].join();
  return useMemo(() => {
    const colours = new Map(tops.split(",").map((name, at) => [name, `var(--series-${at % COLOURS})`]));
    return (queue) => colours.get(topOf(queue)) ?? "var(--other)";
  }, [tops]);
}
