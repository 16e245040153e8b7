import { existsSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import type { Installation } from "../harness/muster.ts";

const ITEMS = Array.from({ length: 15 }, (_, at) => `cam-${at}`);
const HANDOVERS = ["restart", "live"];

export const PATIENTLY = { timeout: 120_000, interval: 100 };

interface Stage {
  muster: Installation;
  /** Of workers that write to this log. */
  template(log: string): object;
  /** Where the test reads that log. */
  pathOf(log: string): string;
  /** Ends a member from outside, with no warning. */
  crash(swarm: string, task: string): Promise<unknown>;
  startServer(): Promise<unknown>;
}

/** Each line that the workers wrote, in the order in which they wrote them. */
function linesOf(path: string) {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => {
    const [worker, version, items] = line.split(" ");
    return { worker, version: Number(version), items: items ? items.split(",") : [] };
  });
}

/** A worker that still works on an item after another has begun to shows as a step back to a lower version. */
export function overlaps(lines: ReturnType<typeof linesOf>) {
  const last = new Map<string, (typeof lines)[number]>();
  return lines.flatMap((line) =>
    line.items.flatMap((item) => {
      const before = last.get(item);
      last.set(item, line);
      const isBreach = before && before.worker !== line.worker && before.version >= line.version;
      return isBreach ? `${item}: ${line.worker} at ${line.version} after ${before.worker} at ${before.version}` : [];
    }),
  );
}

/** A swarm of each handover goes from 3 members to 5 to 2, loses a member, and loses its server in mid-handover. */
export async function ordeal({ muster, template, pathOf, crash, startServer }: Stage) {
  const each = (work: (name: string) => Promise<unknown>) => Promise.all(HANDOVERS.map(work));
  const scale = (replicas: number) => each(async (name) => (await muster.client()).scale("swarms", name, replicas));
  const settle = (loads: number[]) =>
    each(async (name) => {
      const from = linesOf(pathOf(name)).length;
      const agreed = async () => {
        const { state, message, members } = (await (await muster.client()).get("swarms", name)).status;
        const lines = linesOf(pathOf(name)).slice(from);
        const logged = members.map(
          ({ index }) => lines.findLast(({ worker }) => worker.startsWith(`${index}#`))?.items,
        );
        expect(state, message).toBe("Ready");
        expect(logged).toEqual(members.map(({ items }) => items));
        expect(logged.map((items) => items.length).sort()).toEqual(loads);
        return logged.flat().sort();
      };
      await expect.poll(agreed, PATIENTLY).toEqual(ITEMS.toSorted());
    });
  const restartsOf = async (name: string) =>
    (await (await muster.client()).get("swarms", name)).status.members.map(({ restarts }) => restarts);

  const manifests = HANDOVERS.map((handover) => ({
    kind: "Swarm",
    metadata: { name: handover },
    spec: { replicas: 3, items: ITEMS, handover, template: template(handover) },
  }));
  await muster.ok(["apply", "-"], { input: manifests.map((manifest) => JSON.stringify(manifest)).join("\n---\n") });
  await settle([5, 5, 5]);
  await scale(5);
  await settle([3, 3, 3, 3, 3]);

  await each(async (name) => {
    const before = (await restartsOf(name))[1];
    await crash(name, "member-1");
    await expect.poll(async () => (await restartsOf(name))[1], PATIENTLY).toBeGreaterThan(before);
  });
  await settle([3, 3, 3, 3, 3]);

  await scale(2);
  await muster.kill();
  await startServer();
  await settle([7, 8]);
  expect(await restartsOf("live")).toEqual([0, 1]);
  for (const name of HANDOVERS) expect(overlaps(linesOf(pathOf(name))), name).toEqual([]);
}
