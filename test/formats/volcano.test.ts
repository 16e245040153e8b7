import { describe, expect, test } from "vitest";
import { convert, task, template, volcanoJob } from "./convert.ts";

describe("a Volcano Job", () => {
  const minimums = (spec: object) => {
    const { gang, groups } = convert(volcanoJob(spec)).spec;
    return gang ?? groups.map(({ replicas, minReplicas = replicas }) => minReplicas);
  };

  test("minAvailable is shared among its tasks", () => {
    const tasks = [task("ps", 2), task("worker", 4)];
    expect(minimums({ tasks })).toEqual([2, 4]);
    expect(minimums({ tasks, minAvailable: 3 })).toEqual([2, 1]);
    expect(minimums({ tasks, minAvailable: 1 })).toBe("none");
    expect(minimums({ tasks, minAvailable: 1, plugins: { svc: [] } })).toEqual([1, 1]);
    expect(minimums({ tasks: [task("ps", 2, { minAvailable: 1 }), tasks[1]], minAvailable: 4 })).toEqual([1, 3]);
    expect(minimums({ tasks: [task("a", 4, { minAvailable: 1 })], minAvailable: 3 })).toEqual([3]);
  });

  test("policies, volumes and plugins are carried over, and the rest is named", () => {
    const master = task("boss", 1, { policies: [{ event: "TaskCompleted", action: "CompleteJob" }] });
    const claim = { accessModes: ["ReadWriteMany"], resources: { requests: { storage: "1Gi" } } };
    const { spec, warned } = convert(
      volcanoJob({
        queue: "q",
        maxRetry: 2,
        minSuccess: 3,
        policies: [
          { events: ["PodFailed", "PodEvicted"], action: "RestartJob" },
          { event: "PodPending", action: "AbortJob" },
        ],
        plugins: { pytorch: ["--master=boss", "--port", "7"], ssh: [] },
        volumes: [
          { mountPath: "/in", volumeClaimName: "data" },
          { mountPath: "/out", volumeClaim: claim },
        ],
        tasks: [task("worker", 2), master],
      }),
    );
    expect(spec).toMatchObject({
      queue: "q",
      retries: 2,
      completeWith: "boss",
      volumes: [{ claim: "data" }, { size: "1Gi", accessMode: "ReadWriteMany", mountPath: "/out" }],
      groups: [{ name: "boss", env: { MASTER_PORT: "7", VC_WORKER_NUM: "2" } }, { name: "worker" }],
    });
    expect(warned).toEqual(["spec.plugins.ssh", "spec.policies[1]"]);
  });

  test("TensorFlow is told its cluster", () => {
    const { groups } = convert(
      volcanoJob({ plugins: { tensorflow: [] }, tasks: [task("ps", 1), task("worker", 2)] }),
    ).spec;
    const { value } = groups[1].podTemplate.spec.containers[0].env.find(({ name }) => name === "TF_CONFIG");
    expect(JSON.parse(value.replaceAll("$(MUSTER_JOB_ID)", "j").replace("$(MUSTER_INDEX)", "1"))).toEqual({
      cluster: { ps: ["ps-0.j:2222"], worker: ["worker-0.j:2222", "worker-1.j:2222"] },
      task: { type: "worker", index: 1 },
    });
  });

  test("a memory request does not become a limit", () => {
    const resources = { requests: { cpu: 1, memory: "1Gi" }, limits: { cpu: 2, memory: "4Gi", "nvidia.com/gpu": 1 } };
    const [group] = convert(volcanoJob({ tasks: [task("a", 1, { template: template({ resources }) })] })).spec.groups;
    expect(group.resources).toEqual({ cpu: "1", gpu: "1" });
    expect(group.podTemplate.spec.containers).toEqual([
      { name: "main", resources: { requests: { memory: "1Gi" }, limits: { cpu: 2, memory: "4Gi" } } },
    ]);
  });
});

test.each([
  [volcanoJob({ tasks: [task("a", 1), task("b", 1, { dependsOn: { name: ["a"] } })] }), {}, "tasks[1].dependsOn: "],
  [volcanoJob({ minSuccess: 1, tasks: [task("a", 2)] }), {}, "spec.minSuccess: "],
  [volcanoJob({ networkTopology: { highestTierAllowed: 1 }, tasks: [task("a", 2)] }), {}, "spec.networkTopology: "],
  [volcanoJob({ plugins: { ray: [] }, tasks: [task("a", 2)] }), {}, "plugins.ray: "],
  [volcanoJob({ plugins: { mpi: [] }, tasks: [task("a", 2)] }), {}, "plugins.mpi: its pods log in"],
  [
    volcanoJob({
      plugins: { ssh: [] },
      tasks: [task("a", 2, { template: template({ command: ["/usr/sbin/sshd"] }) })],
    }),
    {},
    "plugins.ssh: its pods log in",
  ],
  [
    volcanoJob({ policies: [{ event: "TaskCompleted", action: "CompleteJob" }], tasks: [task("a", 1), task("b", 1)] }),
    {},
    "policies[0]: without it the job might never end",
  ],
  [volcanoJob({ minAvailable: 3, tasks: [task("a", 2)] }), {}, "spec.minAvailable: is more than the 2 replicas"],
])("a refusal names its line and field: %#", (manifest, options, cause) => {
  expect(() => convert(manifest, options)).toThrow(cause);
  expect(() => convert(manifest, options)).toThrow(/^in.yaml:\d+:\d+: /);
});
