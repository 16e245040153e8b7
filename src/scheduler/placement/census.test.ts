import { expect, test } from "vitest";
import { NodePool } from "../nodes/pool.ts";
import { makeRequest } from "../requests/request.ts";
import { Censuses } from "./census.ts";
import { diagnoseFit } from "./diagnosis.ts";

const amounts = (cpu: number, memory: number) =>
  new Map(Object.entries({ cpu, memory }).map(([name, amount]) => [name, BigInt(amount * 1000)]));

test("a census that is kept says what a new one would, as tasks and nodes come and go", () => {
  const [pool, censuses, allocations] = [new NodePool("c"), new Censuses(), []];
  const spec = (name: string) => ({ name, capacity: amounts(8, 8), devices: [], labels: {}, schedulable: true });
  const port = { hostPorts: [{ port: 80, protocol: "TCP" }] };
  const rules = new Set();
  for (let step = 0; step < 400; step++) {
    const node = `n${(step * 7) % 5}`;
    if (step < 5 || step % 31 === 0) pool.describe(node, { ...spec(node), traits: { maxTasks: 2 + (step % 3) } });
    else if (step % 67 === 0) pool.describe(node, undefined);
    else if (allocations.length > step % 17) pool.remove(allocations.splice(step % allocations.length, 1)[0]);
    else {
      const shape = { resources: amounts(1 + (step % 3), 1 + (step % 4)), rules: step % 6 ? undefined : port };
      pool.add(allocations[allocations.push({ cluster: "c", node, shape, devices: [] }) - 1]);
    }
    // Some changes are asked about only after others have followed.
    if (step % 3 === 0) continue;
    const shape = { resources: amounts(1 + (step % 8), 8 - (step % 7)), rules: step % 2 ? undefined : port };
    const request = makeRequest([{ shape, count: 1 }], "c");
    const kept = diagnoseFit(pool, request, censuses);
    expect(kept).toEqual(diagnoseFit(pool, request));
    for (const rule of kept.byRule.keys()) rules.add(rule);
  }
  expect(rules).toEqual(new Set(["at the pod limit", "with host port 80/TCP taken"]));
});
