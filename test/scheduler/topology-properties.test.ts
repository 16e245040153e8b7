// A gang with levels and sub-groups on a random cluster, checked against plain counting.
import fc from "fast-check";
import { expect, it } from "vitest";
import { toAmounts } from "../../src/model/resources.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";

const oneOf = fc.constantFrom;
const between = (min, max) => fc.integer({ min, max });
const node = fc.record({ block: oneOf("x", "y"), rack: oneOf("a", "b", "c"), cpu: between(1, 4) });
const gang = fc.record({
  key: oneOf("block", "rack", undefined),
  subKey: oneOf("rack", "node"),
  size: between(1, 4),
  count: between(1, 4),
});

const domainOf = ({ block, rack, name }, key) => ({ block, rack: block + rack, node: name })[key] ?? "all";
const groupBy = (nodes, key) =>
  [...new Set(nodes.map((each) => domainOf(each, key)))].map((name) =>
    nodes.filter((each) => domainOf(each, key) === name),
  );
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

it("is placed exactly if some domain has room for its sub-groups, and its ranks never return to a domain", () => {
  const outcomes = { placed: 0, refused: 0 };
  fc.assert(
    fc.property(fc.array(node, { minLength: 1, maxLength: 12 }), gang, (drawn, { key, subKey, size, count }) => {
      const nodes = drawn.map((each, at) => ({ ...each, name: `n${at}` }));
      const scheduler = new Scheduler();
      scheduler.setTopology(
        "east",
        ["block", "rack"].map((name) => ({ name, label: name })),
      );
      scheduler.setClusterOpen("east", true);
      for (const { name, cpu, block, rack } of nodes) {
        const capacity = toAmounts({ cpu });
        scheduler.setNode({ cluster: "east", name, capacity, devices: [], labels: { block, rack }, schedulable: true });
      }
      const tasks = size * count;
      const topology = { name: "all", subGroups: { size, key: subKey, required: true } };
      const groups = [{ shape: { resources: toAmounts({ cpu: 1 }) }, waiting: tasks, together: tasks, topology }];
      const terms = { job: "gang", queue: "default", priority: 0, arrival: 0, clusters: ["east"] };
      scheduler.setDemand({ ...terms, topology: key && { key, required: true }, groups });
      const allocations = scheduler.pass(Number.POSITIVE_INFINITY).placements.flatMap((each) => each.allocations);
      const ranks = allocations.map((allocation) => nodes.find(({ name }) => name === allocation.node));

      const subGroupsIn = (domain) =>
        sum(groupBy(domain, subKey).map((part) => Math.floor(sum(part.map(({ cpu }) => cpu)) / size)));
      const fits = groupBy(nodes, key).some((domain) => subGroupsIn(domain) >= count);
      outcomes[fits ? "placed" : "refused"]++;
      expect(ranks).toHaveLength(fits ? tasks : 0);
      expect(groupBy(ranks, key).length).toBeLessThanOrEqual(1);
      for (let at = 0; at < ranks.length; at += size)
        expect(groupBy(ranks.slice(at, at + size), subKey)).toHaveLength(1);
      for (const level of ["block", "rack", "node"]) {
        const visits = ranks.filter((each, at) => at === 0 || domainOf(each, level) !== domainOf(ranks[at - 1], level));
        expect(visits).toHaveLength(groupBy(ranks, level).length);
      }
    }),
    { numRuns: 2000 },
  );
  expect(Math.min(outcomes.placed, outcomes.refused)).toBeGreaterThan(200);
});
