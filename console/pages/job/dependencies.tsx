import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { JobGraph } from "../../../src/model/schemas/insights.ts";
import { insights } from "../../api/client.ts";
import { jobAddress } from "../../ui/address.ts";
import { Panel } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { State } from "../../ui/state.tsx";

const BOX = { width: 176, height: 52, gapX: 68, gapY: 14 };

interface Place {
  readonly left: number;
  readonly top: number;
}

export function Dependencies({ id }: { id: string }): ReactNode {
  const graph = useQuery({ queryKey: ["graph", id], queryFn: () => insights.graph(id) });
  if (graph.isPending || graph.data?.edges.length === 0) return null;
  return (
    <Panel title="Dependencies" note={graph.data?.truncated && "the nearest ones"}>
      <Loaded query={graph}>{(data) => <Graph graph={data} current={id} />}</Loaded>
    </Panel>
  );
}

function Graph({ graph, current }: { graph: JobGraph; current: string }): ReactNode {
  const places = layOut(graph);
  const width = Math.max(...[...places.values()].map(({ left }) => left)) + BOX.width;
  const height = Math.max(...[...places.values()].map(({ top }) => top)) + BOX.height;
  const names = new Map(graph.jobs.map(({ id, name }) => [id, name]));
  const waitsOf = (id: string): string[] =>
    graph.edges.flatMap(({ from, to, condition }) =>
      to === id ? [`${names.get(from)} ${condition === "ready" ? "is" : "has"} ${condition}`] : [],
    );
  return (
    <div className="graph">
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden="true">
          {graph.edges.map(({ from, to, condition }) => (
            <Edge
              key={`${from} ${to} ${condition}`}
              from={places.get(from)}
              to={places.get(to)}
              condition={condition}
            />
          ))}
        </svg>
        {graph.jobs.map(({ id, name, state }) => (
          <Link
            key={id}
            href={jobAddress(id)}
            aria-current={id === current ? "page" : undefined}
            title={waitsOf(id).length > 0 ? `Starts once ${waitsOf(id).join(" and ")}` : undefined}
            style={{ ...places.get(id), width: BOX.width, height: BOX.height }}
          >
            <b>{name}</b>
            <State state={state} />
          </Link>
        ))}
      </div>
    </div>
  );
}

function Edge({ from, to, condition }: { from?: Place; to?: Place; condition: string }): ReactNode {
  if (!from || !to) return null;
  const [x1, y1, x2, y2] = [from.left + BOX.width, from.top + BOX.height / 2, to.left - 3, to.top + BOX.height / 2];
  const bend = BOX.gapX / 2;
  return (
    <g className={condition}>
      <path d={`M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}`} />
      <path d={`M${x2 - 5} ${y2 - 4}l5 4-5 4`} />
      {condition !== "succeeded" && (
        <text x={x2 - 8} y={y2 - 6} textAnchor="end">
          {condition}
        </text>
      )}
    </g>
  );
}

/** Each job stands one column to the right of the last that it waits for. The server allows no cycles. */
function layOut({ jobs, edges }: JobGraph): Map<string, Place> {
  const columns = new Map<string, number>();
  const columnOf = (id: string): number => {
    const before = (): number[] => edges.flatMap(({ from, to }) => (to === id ? [columnOf(from) + 1] : []));
    const column = columns.get(id) ?? Math.max(0, ...before());
    columns.set(id, column);
    return column;
  };
  const filled: number[] = [];
  return new Map(
    jobs.map(({ id }) => {
      const column = columnOf(id);
      const row = filled[column] ?? 0;
      filled[column] = row + 1;
      return [id, { left: column * (BOX.width + BOX.gapX), top: row * (BOX.height + BOX.gapY) }];
    }),
  );
}
