// What sinfo prints.

import type { Surroundings } from "../../command.ts";
import { type Format, parseLayout, parseOrder, rowLine } from "../formats/columns.ts";
import { type Headings, headingLines } from "../formats/headings.ts";
import { writeLines } from "../formats/lines.ts";
import { shortSpan } from "../formats/spans.ts";
import { valueWriter } from "../formats/values.ts";
import { groupBy } from "../group-by.ts";
import { NODE_COLUMNS, type NodeColumn, type Row, sortKey } from "./columns.ts";
import type { NodeState } from "./node-states.ts";
import { type Host, isCalled, readPartitions } from "./partitions.ts";

export interface NodesRequest {
  readonly partitions?: readonly string[];
  readonly nodes?: ReadonlySet<string>;
  readonly states: readonly NodeState[];
  /** It is given the lengths of the longest names, to which the usual formats are fitted. */
  format(widest: { readonly partition: number; readonly node: number }): Format;
  readonly order: string;
  readonly headings?: Headings;
  /** A row for each node in each partition. */
  readonly byNode: boolean;
  /** Whether nodes of different sizes are kept apart. */
  readonly isExact: boolean;
}

const DIALECT = {
  noText: "(null)",
  noTime: "Unknown",
  span: (seconds: number): string => (seconds === Infinity ? "infinite" : shortSpan(seconds)),
};

export async function listNodes(request: NodesRequest, surroundings: Surroundings): Promise<number> {
  const { connect, write } = surroundings;
  const order = parseOrder(request.order, sortKey);
  const isChosen = ({ name, state }: Host): boolean =>
    (request.nodes?.has(name) ?? true) && request.states.includes(state);
  const { partitions } = await readPartitions(await connect());
  // Most partitions share one list of hosts, and each list is worked on once.
  const lists = new Set(partitions.map(({ hosts }) => hosts));
  const chosenOf = new Map([...lists].map((hosts) => [hosts, hosts.filter(isChosen)]));
  const chosen = partitions
    .filter((partition) => request.partitions?.some((name) => isCalled(partition, name)) ?? true)
    .map((partition) => ({ partition, hosts: chosenOf.get(partition.hosts) ?? [] }));
  const widest = {
    partition: longestName(chosen.map(({ partition }) => partition)),
    node: longestName([...new Set(chosen.map(({ hosts }) => hosts))].flat()),
  };
  const layout = parseLayout(request.format(widest), NODE_COLUMNS, "node");
  const columns = layout.columns.map(({ field }) => field);
  const rows = request.byNode ? chosen.flatMap(rowForEachNode) : grouped(chosen, columns, request.isExact);

  const textOf = valueWriter(DIALECT, surroundings);
  await writeLines(write, headingLines(layout, request.headings));
  await writeLines(write, rows.sort(order), (row) => [rowLine(layout, ({ get }) => textOf(get(row)))]);
  return 0;
}

function longestName(named: readonly { readonly name: string }[]): number {
  return named.reduce((most, { name }) => Math.max(most, name.length), 0);
}

function rowForEachNode({ partition, hosts }: Row): Row[] {
  return hosts.map((host) => ({ partition, hosts: [host] }));
}

/** Takes a row for each partition. One without nodes keeps its row only if a column would tell it from the others. */
function grouped(rows: readonly Row[], columns: readonly NodeColumn[], isExact: boolean): Row[] {
  const splitting = columns.filter(({ splits }) => splits && (splits !== "sizes" || isExact));
  const showsEmpty = splitting.some(({ splits }) => splits === "partitions");
  const keyOf = ({ partition, hosts }: Row): string =>
    JSON.stringify(splitting.map(({ get }) => get({ partition, hosts: hosts.slice(0, 1) })));
  const alike = new Map<readonly Host[], (readonly Host[])[]>();
  const parts = rows.flatMap(({ partition, hosts }): Row[] => {
    if (hosts.length === 0) return showsEmpty ? [{ partition, hosts }] : [];
    const lists = alike.get(hosts) ?? [...groupBy(hosts, (host) => keyOf({ partition, hosts: [host] })).values()];
    alike.set(hosts, lists);
    return lists.map((some) => ({ partition, hosts: some }));
  });
  return [...groupBy(parts, keyOf).values()].map((group) => ({
    partition: group[0].partition,
    hosts: [...new Set([...new Set(group.map(({ hosts }) => hosts))].flat())],
  }));
}
