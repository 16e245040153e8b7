// Random histories of a small installation. It is small so that jobs get in each other's way.
import fc from "fast-check";

export const CLUSTERS = ["east", "west"];
export const NODES = ["n1", "n2", "n3", "n4"];
export const QUEUES = ["a", "a.x", "a.y", "b"];

const oneOf = fc.constantFrom;
const between = (min, max) => fc.integer({ min, max });
const sometimes = (arbitrary, odds = 3) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: odds - 1 }, { arbitrary, weight: 1 });
const plain = (fields) => fc.record(fields, { noNullPrototype: true });
const amounts = (fields) =>
  plain(fields).map((all) => new Map(Object.entries(all).flatMap(([key, n]) => (n ? [[key, BigInt(n) * 1000n]] : []))));

const cluster = oneOf("east", "east", "east", "west");
const value = oneOf("p", "q");
const topologyKey = oneOf("host", "zone");
const selector = fc.tuple(
  plain({ key: oneOf("app", "app", "tier"), operator: oneOf("In", "In", "NotIn"), values: fc.tuple(value) }),
);
const term = plain({ topologyKey, labels: selector });
const spread = plain({
  topologyKey,
  labels: selector,
  maxSkew: between(1, 2),
  minDomains: oneOf(1, 1, 3),
  honorsNodeAffinity: fc.boolean(),
  honorsTaints: fc.boolean(),
});
const rule = fc.oneof(
  plain({ nodeSelector: plain({ zone: value }) }),
  plain({ tolerations: fc.constant([{}]) }),
  plain({ hostPorts: fc.constant([{ port: 80, protocol: "TCP" }]) }),
  plain({ affinity: fc.tuple(term) }),
  plain({ antiAffinity: fc.tuple(term) }),
  plain({ spread: fc.tuple(spread) }),
  plain({ claims: fc.tuple(oneOf({ claim: "one", limit: "oneTask" }, { claim: "new", limit: "oneNode" })) }),
  plain({ preferredPeers: fc.tuple(plain({ topologyKey, labels: selector, weight: oneOf(-5, 5) })) }),
);

function node(where, name, withRules) {
  const taints = withRules ? sometimes(fc.constant([{ key: "t", effect: "NoSchedule" }]), 6) : fc.constant(undefined);
  return plain({
    cluster: where,
    name,
    capacity: amounts({ cpu: between(2, 8), gpu: oneOf(0, 2, 4) }),
    zone: value,
    traits: plain({ maxTasks: oneOf(2, 110, 110), taints }),
    schedulable: oneOf(true, true, true, true, false),
  }).map(({ zone, ...spec }) => ({
    ...spec,
    type: "node",
    labels: { host: spec.name, zone },
    devices: Array.from({ length: Number(spec.capacity.get("gpu") ?? 0n) / 1000 }, (_, at) => ({
      id: `${at}`,
      resource: "gpu",
    })),
  }));
}

export function history(withRules: boolean) {
  const rules = fc.array(rule, { maxLength: withRules ? 2 : 0 });
  const shape = plain({
    resources: amounts({ cpu: oneOf(1, 1, 1, 2, 3), gpu: oneOf(0, 0, 0, 1) }),
    rules: rules.map((some) => (some.length > 0 ? Object.assign({}, ...some) : undefined)),
    identity: plain({ namespace: fc.constant("default"), labels: plain({ app: value, tier: value }) }),
  });
  const groups = (isGang) => {
    const shapeOn = sometimes(shape.map((its) => new Map([["west", its]])));
    const group = plain({ shape, shapeOn, together: between(1, 2), more: between(0, 2) }).map(
      ({ together, more, ...rest }) => ({ ...rest, waiting: together + more, together: isGang ? together : 0 }),
    );
    return fc.array(group, { minLength: 1, maxLength: 2 });
  };
  const job = {
    queue: oneOf(...QUEUES),
    priority: between(0, 1),
    clusters: oneOf(["east"], ["east"], ["east", "west"], ["west", "east"]),
  };
  const change = (weight, type, fields = { pick: fc.nat(50) }) => ({
    weight,
    arbitrary: plain({ ...fields, type: fc.constant(type) }),
  });
  const limits = amounts({ cpu: sometimes(between(1, 10), 2), gpu: sometimes(between(1, 3)) });
  const changes = fc.oneof(
    change(4, "submit", { ...job, groups: groups(true) }),
    change(3, "submit", { ...job, groups: groups(false), parallelism: sometimes(between(1, 2)) }),
    change(8, "release"),
    change(3, "occupy", { cluster, node: oneOf(...NODES), shape }),
    change(3, "vacate"),
    { weight: 2, arbitrary: node(cluster, oneOf(...NODES), withRules) },
    change(1, "removeNode", { cluster, name: oneOf(...NODES) }),
    change(2, "queue", { name: oneOf(...QUEUES), min: limits, max: limits, weight: between(1, 3) }),
    change(1, "open", { cluster, open: oneOf(true, true, false) }),
    change(1, "withdraw"),
    change(1, "askAgain"),
    change(1, "holdQuota"),
    change(2, "releaseQuota"),
  );
  const start = fc.tuple(
    ...CLUSTERS.map((name) => fc.constant({ type: "open", cluster: name, open: true })),
    ...NODES.map((name) => node(cluster, fc.constant(name), withRules)),
  );
  const step = fc.tuple(changes, oneOf(true, true, false)).map(([each, settle]) => ({ ...each, settle }));
  return fc.tuple(start, fc.array(step, { maxLength: 60, size: "max" })).map((both) => both.flat());
}
