// `npm run docs` draws the diagrams of docs/lifecycles.md anew from the tables in src/model/lifecycles.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { clusterLifecycle } from "../src/model/lifecycles/cluster.ts";
import { jobLifecycle } from "../src/model/lifecycles/job.ts";
import type { Lifecycle } from "../src/model/lifecycles/lifecycle.ts";
import { nodeLifecycle } from "../src/model/lifecycles/node.ts";
import { taskLifecycle } from "../src/model/lifecycles/task.ts";

type Table = Pick<Lifecycle<string, string>, "states" | "final" | "transitions">;

export const LIFECYCLES: Readonly<Record<string, Table>> = {
  job: jobLifecycle,
  task: taskLifecycle,
  cluster: clusterLifecycle,
  node: nodeLifecycle,
};

/** An arrow from each of more states than this would hide the rest of the picture. */
const MOST_ARROWS = 4;

function draw({ states, final, transitions }: Table): string {
  const unfinished = states.filter((state) => !final.includes(state));
  const arrows = transitions.flatMap(({ event, from, to }, at) => {
    if (from.length <= MOST_ARROWS) return from.map((state) => `${state} --> ${to === "same" ? state : to}: ${event}`);
    const others = unfinished.filter((state) => !from.includes(state));
    const label = others.length === 0 ? "any unfinished state" : `any unfinished state but ${others.join(", ")}`;
    return [`state "${label}" as many${at}`, `many${at} --> ${to}: ${event}`];
  });
  const lines = [`[*] --> ${states[0]}`, ...arrows, ...final.map((state) => `${state} --> [*]`)];
  return ["stateDiagram-v2", ...lines.map((line) => `  ${line}`)].join("\n");
}

/** The page with the diagram under each `<!-- lifecycle: NAME -->` replaced. */
export function redraw(page: string): string {
  return page.replace(/(<!-- lifecycle: (\w+) -->\n\n```mermaid\n)[^`]*/g, (_, opening: string, name: string) => {
    const table = LIFECYCLES[name];
    if (!table) throw new Error(`there is no lifecycle "${name}"`);
    return `${opening}${draw(table)}\n`;
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const page = new URL("../docs/lifecycles.md", import.meta.url);
  writeFileSync(page, redraw(readFileSync(page, "utf8")));
}
