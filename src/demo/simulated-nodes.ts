import { z } from "zod";
import type { NodeDescription } from "../executors/contract.ts";

const [NODES_TO_A_RACK, NODES_TO_A_BLOCK] = [3, 6];

/** The levels by which simulated nodes are labelled, widest first. */
export const LEVELS = [
  { name: "block", label: "topology.example/block" },
  { name: "rack", label: "topology.example/rack" },
] as const;

const pool = z.strictObject({
  name: z.string(),
  nodes: z.int().min(1).max(1000),
  capacity: z.record(z.string(), z.string()),
  gpus: z.int().min(0).max(16).default(0),
  model: z.string().optional(),
});

export const clusterOptions = z.strictObject({
  pools: z.array(pool).max(10),
  /** The nodes on which every task with a GPU fails. They do not report that, so Muster has to find it out. */
  faulty: z.array(z.string()).max(100).default([]),
});
export type ClusterOptions = z.output<typeof clusterOptions>;

/** The pools' nodes fill the racks in order. */
export function simulatedNodes({ pools }: ClusterOptions): NodeDescription[] {
  const [block, rack] = LEVELS;
  const places = pools.flatMap((each) => Array.from({ length: each.nodes }, (_, at) => ({ ...each, number: at + 1 })));
  return places.map(({ name, number, capacity, gpus, model }, at) => ({
    name: `${name}-${`${number}`.padStart(2, "0")}`,
    capacity,
    gpus: Array.from({ length: gpus }, (_, id) => ({ id: `${id}`, model })),
    labels: {
      pool: name,
      [block.label]: `block-${Math.floor(at / NODES_TO_A_BLOCK) + 1}`,
      [rack.label]: `rack-${Math.floor(at / NODES_TO_A_RACK) + 1}`,
    },
  }));
}
