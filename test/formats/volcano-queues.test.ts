import { expect, test } from "vitest";
import { showSelector } from "../../src/model/label-selector.ts";
import { convert, object } from "./convert.ts";

const volcano = (name: string, spec: object, annotations?: object) =>
  object("scheduling.volcano.sh/v1beta1", "Queue", spec, { name, annotations });
const terms = (required?: string[], preferred?: string[]) => ({
  requiredDuringSchedulingIgnoredDuringExecution: required,
  preferredDuringSchedulingIgnoredDuringExecution: preferred,
});
const nodesOf = ({ nodeGroups }) =>
  nodeGroups.map(({ nodes }) => showSelector(nodes).replace("volcano.sh/nodegroup-name", "group"));

test("a guarantee is kept, and the rest of what is deserved is lent", () => {
  const { spec, warned } = convert(
    volcano("q", { deserved: { cpu: 4 }, guarantee: { resource: { cpu: 1, memory: "1Gi" } } }),
  );
  expect([spec, warned]).toEqual([{ min: { cpu: "4", memory: "1Gi" }, keep: { cpu: "1", memory: "1Gi" } }, []]);
});

test("affinity gives ever wider node groups, and passes down from root", () => {
  const affinity = { nodeGroupAffinity: terms(["a", "b", "x"], ["b"]), nodeGroupAntiAffinity: terms(["x"], ["y"]) };
  const { specs } = convert([volcano("root", { affinity }), volcano("q", {})]);
  expect(nodesOf(specs.q)).toEqual(["group=b", "group in (b,a)", "group in (b,a,y)"]);
  const { spec, warned } = convert(volcano("q", { affinity: { nodeGroupAntiAffinity: terms(["x"]) } }));
  expect([nodesOf(spec), warned]).toEqual([["group in ()"], ["spec.affinity"]]);
});

test("limits by node group leave the other nodes unlimited", () => {
  const annotated = (limits: string) => volcano("q", {}, { "volcano.sh/nodegroup-resource-limits": limits });
  const { spec } = convert(annotated('{"Big_1": {"cpu": "2"}}'));
  expect(nodesOf(spec)).toEqual(["group=Big_1", "group!=Big_1"]);
  expect(spec.nodeGroups.map(({ max }) => max)).toEqual([{ cpu: "2" }, undefined]);
  expect(() => convert(annotated("cpu=2"))).toThrow("in.yaml:6:5: ");
});

test("root's capability limits all queues together", () => {
  const root = volcano("root", { capability: { cpu: 8 } });
  const allQueues = { max: { cpu: "8" } };
  expect(convert(root).specs).toEqual({ default: { allQueues } });
  expect(convert([root, volcano("default", { weight: 2 })]).specs).toEqual({ default: { weight: 2, allQueues } });
});
