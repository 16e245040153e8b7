import { expect, test } from "vitest";
import { stringify } from "yaml";
import { convert } from "./convert.ts";

const file = (root: object, partition = {}) => ({
  partitions: [{ name: "default", queues: [{ name: "root", submitacl: "*", ...root }], ...partition }],
});
const NESTED = { priority: { fence: false } };
const TOP = { ...NESTED, preemption: "reclaim", reclaimFrom: "lowerOrEqualPriority" };
const CLOSED = { state: "closed", allQueues: { placement: [{ queue: "$named" }] } };
const rulesOf = (...placementrules: object[]) => convert(file({}, { placementrules })).spec.allQueues.placement;

test("a queue is for whoever it or a queue above it names", () => {
  const team = { name: "team", submitacl: "ann dev,ops", queues: [{ name: "open", submitacl: "*" }, { name: "same" }] };
  const { specs, warned } = convert(file({ submitacl: "bob", adminacl: " leads", queues: [team] }));
  expect(specs).toEqual({
    default: CLOSED,
    team: {
      ...TOP,
      access: { submit: ["bob", "ann", "group:dev", "group:ops"], namespaces: [], admin: ["group:leads"] },
    },
    "team.open": { ...NESTED, access: { submit: ["*"], namespaces: ["*"] } },
    "team.same": NESTED,
  });
  expect(warned).toEqual(["partitions[0].queues[0].submitacl", "partitions[0].queues"]);
});

test("limits on root hold for all queues together, and go into the queue default", () => {
  const limits = [
    { limit: "two", users: ["ann", "*"], groups: ["dev"], maxresources: { vcore: 2, pods: 3 } },
    { groups: ["*"], maxapplications: 1 },
  ];
  const queues = [{ name: "default", maxapplications: 4 }, { name: "a" }];
  const max = { cpu: "2", pods: "3" };
  const allQueues = {
    placement: [{ queue: "$named" }, { queue: "default" }],
    perUser: { max },
    limits: [
      { for: ["ann", "group:dev"], max },
      { for: ["group:*"], maxRunningJobs: 1 },
    ],
  };
  const expected = { default: { ...TOP, maxRunningJobs: 4, allQueues }, a: TOP };
  expect(convert(file({ limits, queues })).specs).toEqual(expected);
  expect(convert(file({ queues }, { limits })).specs).toEqual(expected);
});

test("a chain of placement rules becomes one rule", () => {
  const parent = {
    name: "tag",
    value: "namespace.parentqueue",
    create: true,
    filter: { type: "deny", users: ["^test"] },
  };
  expect(
    rulesOf(
      { name: "provided", filter: { users: ["ann"], groups: ["dev.*"] } },
      { name: "User", create: true, parent: { name: "fixed", value: "root.Home" } },
      { name: "tag", value: "namespace", create: true, parent },
      { name: "tag", value: "colour" },
      { name: "fixed", value: "root.rest", filter: { type: "deny" } },
    ),
  ).toEqual([
    { queue: "$named", only: ["ann", "group-matching:dev.*"] },
    { queue: "$user", under: "home", create: true },
    { queue: "$namespace", under: "$parent", create: true, createUnder: true, except: ["matching:^test"] },
  ]);
});

test("parents have a template for the queues that rules make, and root.default takes what no rule does", () => {
  const childtemplate = { maxapplications: 2, properties: { "preemption.policy": "disabled" } };
  const fenced = { name: "b", parent: true, properties: { "preemption.policy": "fence" } };
  const root = { childtemplate, queues: [{ name: "default" }, fenced] };
  const { specs } = convert(file(root, { placementrules: [{ name: "user", create: true }] }));
  const template = { ...NESTED, maxRunningJobs: 2, reclaimable: false };
  expect(specs).toEqual({
    default: {
      ...TOP,
      allQueues: {
        placement: [{ queue: "$user", create: true }, { queue: "default" }],
        template: { ...TOP, ...template },
      },
    },
    b: { ...TOP, preemptsWithin: true, reclaimable: true, template },
  });
});

test("priorities and the delay of preemption are carried over", () => {
  const properties = { "priority.policy": "Fence", "priority.offset": "-5", "preemption.delay": "1m30s" };
  const { specs } = convert(
    file({ properties: { "preemption.delay": "10s" }, queues: [{ name: "a", properties }, { name: "b" }] }),
  );
  expect(specs.a).toEqual({ ...TOP, priority: { offset: -5, fence: true }, preemptionDelay: "1m30s" });
  expect(specs.b.preemptionDelay).toBe("10s");
});

test("a default that only a rule would make has the limits of root's childtemplate", () => {
  const placementrules = [{ name: "tag", value: "namespace", create: true }];
  expect(convert(file({ childtemplate: { maxapplications: 2 } }, { placementrules })).spec.maxRunningJobs).toBe(2);
});

test("the key of the ConfigMap, and a list of queues, are read alone", () => {
  const whole = file({ queues: [{ name: "a", maxapplications: 1 }] });
  const expected = { default: CLOSED, a: { ...TOP, maxRunningJobs: 1 } };
  expect(convert({ "queues.yaml": stringify(whole) }).specs).toEqual(expected);
  expect(convert({ data: { "queues.yaml": stringify(whole) } }).specs).toEqual(expected);
  expect(convert({ queues: whole.partitions[0].queues }).specs).toEqual(expected);
});

test.each([
  [{ name: "secondary" }, 'unknown rule "secondary"'],
  [{ name: "user", filter: { users: ["(a"] } }, "Invalid regular expression"],
  [{ name: "fixed", value: "root.a", parent: { name: "user" } }, "cannot go with a value that starts at root"],
  [{ name: "user", filter: { users: ["a"] }, parent: { name: "user", filter: { users: ["b"] } } }, "join the two"],
])("a rule that would place work otherwise is refused: %#", (rule, message) => {
  expect(() => rulesOf(rule)).toThrow(message);
});
