import { expect, test } from "vitest";
import { ClusterObjects } from "../../../../test/scheduler/cluster.ts";
import { toAmounts } from "../../../model/resources.ts";
import { declarationOf } from "./declaration.ts";
import { groupDeclarationOf, statusFor } from "./pod-group.ts";

const { context } = new ClusterObjects();
const Y = "yunikorn.apache.org";
const read = (labels, annotations = {}) =>
  declarationOf({ metadata: { namespace: "ns", labels, annotations }, spec: { containers: [] } }, context);
const worker = { name: "worker", minMember: 2, minResource: { cpu: "1", "nvidia.com/gpu": 1 } };
const taskGroups = (groups, more = {}) =>
  read({ applicationId: "app" }, { [`${Y}/task-groups`]: JSON.stringify(groups), ...more });
const podGroup = (spec) => groupDeclarationOf({ metadata: {}, spec }, context.gpuResource);

test("task groups are placeholders, with their placement rules, for 15 minutes and Soft", () => {
  const needs = { resources: toAmounts({ cpu: 1, gpu: 1 }), rules: { nodeSelector: { pool: "a" } } };
  expect(taskGroups([{ ...worker, nodeSelector: { pool: "a" } }])).toMatchObject({
    fault: undefined,
    grouping: { dialect: "yunikorn", name: "app" },
    placeholder: { members: [{ name: "worker", count: 2, needs }], timeoutMs: 900_000, onTimeout: "loosen" },
  });
});

test.each([
  [{}, {}, "must be a list"],
  [[null], {}, "[0] has no name"],
  [[worker, worker], {}, 'two task groups are called "worker"'],
  [[{ ...worker, minMember: -1 }], {}, 'minMember of "worker": -1 is not a whole number'],
  [[{ ...worker, minMember: undefined }], {}, 'minMember of "worker": nothing is not'],
  [[{ ...worker, minResource: undefined }], {}, '"worker" has no minResource'],
  [[{ ...worker, minResource: { cpu: "lots" } }], {}, 'its cpu, "lots", is not a quantity'],
  [[{ ...worker, tolerations: 3 }], {}, 'tolerations of "worker" must be a list'],
  [[{ ...worker, tolerations: [null] }], {}, 'tolerations of "worker" must be a list of mappings'],
  [[{ ...worker, nodeSelector: { spot: true } }], {}, 'nodeSelector of "worker" must be a mapping of texts'],
  [[worker], { [`${Y}/task-group-name`]: "wroker" }, 'did you mean "worker"?'],
  [[worker], { [`${Y}/schedulingPolicyParameters`]: "gangSchedulingStyle=hard" }, 'needs "Hard" or "Soft"'],
  [[worker], { [`${Y}/schedulingPolicyParameters`]: "placeholderTimeoutInSeconds=1m" }, "whole number of seconds"],
  [[worker], { [`${Y}/schedulingPolicyParameters`]: "placeholderTimeoutInSecond=1" }, "did you mean"],
])("the task groups %j with %j are a fault", (groups, more, words) => {
  expect(taskGroups(groups, more).fault).toContain(words);
});

test.each([
  [{ "kueue.x-k8s.io/pod-group-name": "g" }, {}, "needs kueue.x-k8s.io/pod-group-total-count"],
  [{}, { "kueue.x-k8s.io/pod-group-total-count": "2" }, "needs the label kueue.x-k8s.io/pod-group-name"],
  [{}, { "scheduling.k8s.io/group-name": "" }, 'annotation scheduling.k8s.io/group-name: "" is not valid'],
  [{}, { "scheduling.volcano.sh/group-min-member": "2" }, "the name that the gang's pods share"],
  [{}, { [`${Y}/task-groups`]: JSON.stringify([worker]) }, "needs the label applicationId"],
  [{}, { [`${Y}/queue`]: "root..a" }, `annotation ${Y}/queue`],
  [{ "scheduling.k8s.io/group-name": "g" }, {}, "label scheduling.k8s.io/group-name must be an annotation"],
  [{ "muster.dev/gang": "g", "muster.dev/gang-size": "2" }, {}, "must be an annotation"],
  [{}, { "scheduling.x-k8s.io/pod-group": "g" }, "annotation scheduling.x-k8s.io/pod-group must be a label"],
  [{ "pod-group.scheduling.sigs.k8s.io": "g" }, {}, "use scheduling.x-k8s.io/pod-group"],
])("a pod with %j and %j has a fault", (labels, annotations, words) => {
  expect(read(labels, annotations).fault).toContain(words);
});

test("a mark that stands in both places is no fault", () => {
  const marks = { "scheduling.k8s.io/group-name": "g" };
  expect(read(marks, marks)).toMatchObject({ fault: undefined, grouping: { dialect: "volcano" } });
});

test("minResources is read without what Volcano's controller adds for quotas", () => {
  const minResources = {
    cpu: 2,
    "nvidia.com/gpu": "1",
    pods: "2",
    "count/pods": "2",
    "requests.cpu": "2",
    "limits.cpu": "4",
  };
  expect(podGroup({ minMember: 2, minResources }).placeholder.total).toEqual(toAmounts({ cpu: 2, gpu: 1 }));
});

test("minTaskMember counts only within minMember", () => {
  expect(podGroup({ minMember: 3, minTaskMember: { a: 1, b: 2 } }).members).toEqual({ a: 1, b: 2 });
  expect(podGroup({ minMember: 2, minTaskMember: { a: 1, b: 2 } }).members).toBeUndefined();
});

test.each([
  [{ minMember: 1e6 }, "spec.minMember"],
  [{ minTaskMember: { a: "x" } }, "spec.minTaskMember.a"],
  [{ minResources: { cpu: "-1" } }, "spec.minResources.cpu"],
  [{ scheduleTimeoutSeconds: -5 }, "spec.scheduleTimeoutSeconds"],
  [{ networkTopology: { mode: "firm" } }, "spec.networkTopology"],
  [{ schedulingPolicy: { gang: {} } }, "spec.schedulingPolicy.gang.minCount"],
  [{ parentCompositePodGroupName: "all" }, "spec.parentCompositePodGroupName"],
  [{ subGroupPolicy: [{ name: "a", subGroupSize: 2 }] }, "spec.subGroupPolicy"],
])("a PodGroup with %j has a fault that names the field", (spec, field) => {
  expect(podGroup(spec).fault).toContain(`${field}:`);
});

test("Kubernetes' PodGroup gets the condition of its version, which then stays true", () => {
  const group = (phase) => ({ dialect: "kubernetes", phase, ref: { apiVersion: "scheduling.k8s.io/v1alpha2" } });
  expect(statusFor(group(""), { phase: "placed" }, "now")).toMatchObject({
    conditions: [{ type: "PodGroupScheduled", status: "True" }],
  });
  expect(statusFor(group("Scheduled"), { phase: "waiting", why: { message: "full" } }, "now")).toBeUndefined();
});
