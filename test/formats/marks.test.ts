// What submitted files declare in other schedulers' labels, annotations and PodGroups.
import { expect, test } from "vitest";
import { checkJob } from "../../src/formats/jobs/convert.ts";
import { batchJob, convert, object, pytorchJob, task, template, volcanoJob } from "./convert.ts";

const K = "kueue.x-k8s.io";
const RACK = { [`${K}/podset-required-topology`]: "rack" };
const marked = (metadata, spec = {}) => ({ metadata, ...template({}, spec) });
const jobWith = (metadata, spec = {}) => batchJob({ parallelism: 2, template: marked(metadata, spec) });
const pod = (name, metadata, spec = {}) => object("v1", "Pod", template({}, spec).spec, { name, ...metadata });
const upstream = (spec, version = "v1beta1") => object(`scheduling.k8s.io/${version}`, "PodGroup", spec, { name: "g" });
const gangOf = (minCount) => ({ schedulingPolicy: { gang: { minCount } } });
const IN_UPSTREAM = { schedulingGroup: { podGroupName: "g" } };
const cron = ({ spec }) => object("batch/v1", "CronJob", { schedule: "@daily", jobTemplate: { spec } });

test.each([
  ["a Job's pods", jobWith({}, { priorityClassName: "high" }), "PriorityClass"],
  ["Kueue's label", jobWith({ labels: { [`${K}/priority-class`]: "high" } }, { priorityClassName: "x" }), "Workload"],
  ["a Pod", pod("p", {}, { priorityClassName: "high" }), "PriorityClass"],
  ["KAI's label", pod("p", { labels: { "kai.scheduler/queue": "q", priorityClassName: "high" } }), "PriorityClass"],
  ["a Volcano Job", volcanoJob({ priorityClassName: "high", tasks: [task("a", 1)] }), "PriorityClass"],
  ["a schedule's runs", cron(jobWith({}, { priorityClassName: "high" })), "PriorityClass"],
  ["a PodGroup", [jobWith({}, IN_UPSTREAM), upstream({ ...gangOf(2), priorityClassName: "high" })], "PriorityClass"],
])("the class of %s is the job's", (_, input, kind) => {
  const { values } = convert(input);
  expect(checkJob(values[0]).manifest.spec.priorityClass).toEqual({
    kind: expect.stringMatching(`^${kind}`),
    name: "high",
  });
});

test.each(["kai.scheduler/queue", "runai/queue"])("%s names the queue", (key) => {
  expect(convert(jobWith({ labels: { [key]: "team" } })).spec.queue).toBe("team");
});

test.each([
  ["annotations", "gpu-fraction", "0.5", "in a ResourceClaim"],
  ["annotations", "volcano.sh/preemptable", "false", "reclaimable: false"],
  ["labels", "kai.scheduler/preemptibility", "non-preemptible", "reclaimable: false"],
  ["annotations", `${K}/podset-slice-size`, "4", "podset-slice-required-topology too"],
  ["annotations", "volcano.sh/network-topology-highest-tier", "top", "a whole number"],
  ["annotations", `${K}/queue-name`, "q", "must be a label"],
  ["labels", `${K}/queue`, "q", `did you mean "${K}/queue-name"?`],
  ["labels", `${K}/priorty-class`, "q", `did you mean "${K}/priority-class"?`],
  ["annotations", `${K}/podset-required-topology`, "", "must name a label"],
])("in %s, %s: %s is refused at its line", (place, key, value, words) => {
  const metadata = { [place]: { [key]: value } };
  expect(() => convert(pod("p", metadata))).toThrow(`in.yaml:6:5: metadata.${place}.${key}: `);
  for (const input of [jobWith(metadata), cron(jobWith(metadata))]) expect(() => convert(input)).toThrow(words);
});

test("marks that ask for nothing pass in silence, and a preference with a warning", () => {
  const annotations = { "volcano.sh/preemptable": "true", [`${K}/elastic-job`]: "true" };
  expect(convert(jobWith({ annotations, labels: { "gpu-memory": "mine" } })).warnings).toEqual([]);
  expect(convert(jobWith({ annotations: { "volcano.sh/task-priority": "1" } })).warnings[0]).toContain("preference");
});

test("a Spark setting cannot bring a mark in unseen", () => {
  const sparkConf = { "spark.kubernetes.driver.label.kai.scheduler/queue": "q" };
  const spark = object("sparkoperator.k8s.io/v1beta2", "SparkApplication", { driver: {}, executor: {}, sparkConf });
  expect(() => convert(spark)).toThrow("write it in the labels");
});

test("a topology is the job's only if it is for all of its pods together", () => {
  const topology = { key: "rack", required: true };
  expect(convert(jobWith({ annotations: RACK })).spec.topology).toEqual(topology);
  const kai = { annotations: { "kai.scheduler/topology-required-placement": "rack" } };
  expect(convert(pytorchJob(template(), kai)).spec.topology).toEqual(topology);
  const roles = (annotations) => ["a", "b"].map((name) => task(name, 2, { template: marked({ annotations }) }));
  const apart = convert(volcanoJob({ tasks: roles(RACK) })).spec;
  expect([apart.topology, ...apart.groups.map((group) => group.topology)]).toEqual([undefined, topology, topology]);
  const joined = volcanoJob({ tasks: roles({ ...RACK, [`${K}/podset-group-name`]: "all" }) });
  expect(convert(joined).spec.topology).toEqual(topology);
  kai.annotations["kai.scheduler/topology-preferred-placement"] = "host";
  expect(convert(pytorchJob(template(), kai)).spec.topology).toEqual(topology);
  kai.annotations[`${K}/podset-required-topology`] = "block";
  expect(() => convert(pytorchJob(template(), kai))).toThrow("keep the narrower");
});

test.each([
  [{ [`${K}/podset-slice-required-topology`]: "rack", [`${K}/podset-slice-size`]: "2" }, true],
  [{ "kai.scheduler/segment-topology-required-placement": "rack", "kai.scheduler/segment-size": "2" }, true],
  [{ "kai.scheduler/segment-topology-preferred-placement": "rack", "kai.scheduler/segment-size": "2" }, false],
])("%j asks for sub-groups", (annotations, required) => {
  const subGroups = { size: 2, key: "rack", required };
  for (const input of [jobWith({ annotations }), pod("p", { annotations })]) {
    const { spec, warnings } = convert(input);
    expect([spec.groups[0].topology.subGroups, warnings.filter((each) => /slice|segment/.test(each))]).toEqual([
      subGroups,
      [],
    ]);
  }
});

test.each([
  [{}, { key: "tier-1", required: true }],
  [
    { mode: "soft", highestTierAllowed: 2 },
    { key: "tier-2", required: false },
  ],
  [{ highestTierName: "block" }, { key: "block", required: true }],
])("Volcano's networkTopology %j is a topology", (networkTopology, topology) => {
  const { spec, warned } = convert(volcanoJob({ networkTopology, tasks: [task("a", 2)] }));
  expect([spec.topology, warned]).toEqual([topology, []]);
});

test("a Workflow whose steps name different queues is refused, unless the command names one", () => {
  const templates = ["a", "b"].map((name) => ({ name, metadata: { labels: { [`${K}/queue-name`]: name } } }));
  const workflow = object("argoproj.io/v1alpha1", "Workflow", { templates });
  expect(() => convert(workflow)).toThrow(
    `templates[1].metadata.labels.${K}/queue-name: another part names the queue "a"`,
  );
  expect(checkJob(convert(workflow, { queue: "c" }).values[0]).manifest.spec.queue).toBe("c");
});

test("Kubernetes' PodGroup gives its gang and topology, and neither it nor its Workload is made", () => {
  const podGroupTemplateRef = { workload: { workloadName: "it" } };
  const group = upstream(
    { ...gangOf(2), podGroupTemplateRef, schedulingConstraints: { topology: [{ key: "rack" }] } },
    "v1alpha2",
  );
  const { spec, warned } = convert([
    object("scheduling.k8s.io/v1alpha2", "Workload", {}),
    group,
    jobWith({}, IN_UPSTREAM),
  ]);
  expect(spec.topology).toEqual({ key: "rack", required: true });
  expect(spec.object.metadata.annotations).toEqual({ "muster.dev/gang-size": "2" });
  expect(spec.object.spec.template.spec.schedulingGroup).toBeUndefined();
  expect(warned).toEqual(["spec.template.spec.schedulingGroup"]);
  expect(convert(jobWith({}, IN_UPSTREAM)).spec.object.spec.template.spec).toMatchObject(IN_UPSTREAM);
});

test.each([
  [[jobWith({}, IN_UPSTREAM), upstream(gangOf(3))], "its PodGroup needs 3 pods, and it has 2"],
  [[jobWith({}, IN_UPSTREAM), upstream({ ...gangOf(2), resourceClaims: [{ name: "a" }] })], "spec.resourceClaims"],
  [[cron(jobWith({}, IN_UPSTREAM)), upstream({ ...gangOf(2), priorityClassName: "a" })], "the runs of a schedule"],
  [jobWith({}, { workloadRef: { name: "w" } }), "spec.template.spec.workloadRef: Muster reads no Workloads"],
])("a gang that would be lost is refused (%#)", (input, words) => {
  expect(() => convert(input)).toThrow(words);
});

const inKueue = (size, more = {}) => ({
  labels: { [`${K}/pod-group-name`]: "g", ...more },
  annotations: { [`${K}/pod-group-total-count`]: `${size}` },
});
const inYuniKorn = (role) => ({
  labels: { applicationId: "g" },
  annotations: {
    "yunikorn.apache.org/task-group-name": role,
    "yunikorn.apache.org/task-groups": JSON.stringify(
      ["a", "b"].map((name) => ({ name, minMember: 1, minResource: {} })),
    ),
  },
});

test("the Pods of a gang become one job, with a group for each kind of them", () => {
  const pods = [pod("lead", inKueue(3), { restartPolicy: "OnFailure" }), pod("w", inKueue(3)), pod("w2", inKueue(3))];
  const { specs, values: made } = convert([...pods, pod("other", {})]);
  expect(Object.keys(specs)).toEqual(["g", "other"]);
  expect(checkJob(made[0]).manifest.spec).toMatchObject({
    gang: "hard",
    retries: 6,
    groups: [
      { name: "lead", replicas: 1, policies: [{ action: "restartTask" }, { action: "continue" }] },
      { name: "w", replicas: 2, policies: [{ action: "continue" }] },
    ],
  });
  const { values, warnings } = convert([
    upstream(gangOf(2)),
    ...["a", "b", "c"].map((name) => pod(name, {}, IN_UPSTREAM)),
  ]);
  expect(checkJob(values[0]).manifest.spec).toMatchObject({ runAll: true, groups: [{ replicas: 3, minReplicas: 2 }] });
  expect(warnings).toEqual([]);
  const soft = convert([pod("x", inYuniKorn("a")), pod("y", inYuniKorn("b"))]).values[0];
  expect(checkJob(soft).manifest.spec).toMatchObject({ gang: "soft", gangTimeout: "15m", groups: [{ replicas: 2 }] });
});

test.each([
  [[pod("a", inKueue(2))], "the files have 1 of its gang's 2 pods"],
  [[pod("a", inKueue(1)), pod("b", inKueue(1))], "its group has 1 pods, and the files have 2"],
  [[pod("a", inKueue(2)), pod("b", inKueue(3))], "another Pod says that the gang has 2 pods"],
  [["a", "b"].map((name) => pod(name, inKueue(2, { [`${K}/queue-name`]: name }))), "must have the same queue"],
  [[pod("x", inYuniKorn("a")), pod("y", inYuniKorn("a"))], `0 of its gang's 1 "b" pods`],
  [[pod("a", {}, IN_UPSTREAM)], "its PodGroup is not in the files"],
])("Pods that are not one whole gang are refused (%#)", (pods, words) => {
  expect(() => convert(pods)).toThrow(words);
});
