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
      retries: 1,
      minSuccess: 3,
      ssh: { path: "/root/.ssh", port: 22 },
      completeWith: "boss",
      volumes: [{ claim: "data" }, { size: "1Gi", accessMode: "ReadWriteMany", mountPath: "/out" }],
      groups: [{ name: "boss", env: { MASTER_PORT: "7", VC_WORKER_NUM: "2" } }, { name: "worker" }],
    });
    expect(warned).toEqual(["spec.plugins"]);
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

const specOf = (spec: object, options?: object) => convert(volcanoJob(spec), options).spec;
const on = (event: string, action: string, more = {}) => ({ event, action, ...more });
const valuesIn = ({ env }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));

describe("a Volcano Job's policies", () => {
  const EVICTED = { event: "evicted", action: "restartTask" };
  const restarting = template({}, { restartPolicy: "OnFailure" });

  test.each([
    ["none", {}, [], [{ action: "continue" }, EVICTED]],
    [
      "the task's before the job's, and exit codes in their turn",
      { policies: [{ exitCode: 3, action: "TerminateJob" }] },
      [on("PodFailed", "RestartPod"), { exitCode: 4, action: "RestartJob" }],
      [{ exitCodes: [3], action: "failJob" }, { action: "restartTask" }, { action: "failJob" }, EVICTED],
    ],
    [
      "an eviction with a timeout",
      {},
      [on("PodEvicted", "RestartJob", { timeout: "10m" })],
      [{ action: "continue" }, { event: "evicted", action: "restartGang", timeout: "10m" }],
    ],
    [
      "a pod whose container restarts never fails",
      { template: restarting },
      [on("PodFailed", "AbortJob")],
      [{ action: "restartTask", retries: 100 }, { action: "failJob" }, EVICTED],
    ],
    [
      "its task does, after maxRetry",
      { template: restarting, maxRetry: 5 },
      [on("TaskFailed", "RestartJob")],
      [{ action: "restartTask", retries: 5 }, { action: "restartGang" }, EVICTED],
    ],
  ])("%s", (_, own, policies, expected) => {
    expect(specOf({ policies, tasks: [task("a", 2, own)] }).groups[0].policies).toEqual(expected);
  });

  test("any task may complete the job", () => {
    const tasks = [task("a", 1), task("b", 1), task("c", 1, { policies: [on("TaskCompleted", "ResumeJob")] })];
    expect(specOf({ policies: [on("TaskCompleted", "CompleteJob")], tasks }).completeWith).toEqual(["a", "b"]);
  });

  test("every pod runs, and minAvailable of them must succeed", () => {
    const tasks = [task("a", 2), task("b", 4, { minAvailable: 1 })];
    expect(specOf({ tasks })).toMatchObject({ runAll: true, maxFailures: 3, groups: [{ maxFailures: 0 }, {}] });
    const loose = specOf({ tasks, minAvailable: 2 });
    expect([loose.maxFailures, loose.groups[0].maxFailures]).toEqual([4, undefined]);
    const restarted = specOf({ minAvailable: 1, policies: [on("PodFailed", "RestartJob")], tasks: [task("a", 4)] });
    expect([restarted.gang, restarted.runAll, restarted.maxFailures]).toEqual([undefined, true, undefined]);
  });
});

test("dependsOn waits for as many pods as Volcano would, so the gang holds room for those", () => {
  const tasks = [
    task("master", 1, { dependsOn: { name: ["worker", "none"] } }),
    task("worker", 10),
    task("none", 0),
    task("late", 4, { dependsOn: { name: ["master", "worker"], iteration: "any" } }),
  ];
  const { groups } = specOf({ minAvailable: 3, tasks });
  expect(groups.map(({ dependsOn, minReplicas }) => [dependsOn, minReplicas])).toEqual([
    [{ groups: ["worker"] }, undefined],
    [undefined, undefined],
    [{ groups: ["master", "worker"], condition: "any" }, 1],
  ]);
});

describe("a Volcano Job's plugins", () => {
  test("mpi brings ssh, whose arguments are kept", () => {
    const tasks = [task("master", 1), task("worker", 2)];
    expect(specOf({ plugins: { mpi: [] }, tasks }).ssh).toEqual({ path: "/root/.ssh", port: 22 });
    const ssh = ["--ssh-key-file-path=/home/u/.ssh/", "--ssh-port", "2222"];
    expect(specOf({ plugins: { ssh }, tasks }).ssh).toEqual({ path: "/home/u/.ssh", port: 2222 });
  });

  test("a pod's name that is spelled out becomes the name that it has here", () => {
    const words = [
      "it-a-1.it:80",
      "tcp://it-a-$i.it.team.svc.cluster.local",
      "ssh it-a-0",
      "/out/it-a-0",
      "it-a-0.log",
    ];
    const container = { command: words, env: [{ name: "MASTER_ADDR", value: "it-a-0.it" }] };
    const [group] = specOf({ plugins: { svc: [] }, tasks: [task("a", 2, { template: template(container) })] }).groups;
    const [main] = group.podTemplate.spec.containers;
    const job = "$(MUSTER_JOB_ID)";
    expect(main.command).toEqual([`a-1.${job}:80`, `tcp://a-$i.${job}`, "ssh a-0", "/out/it-a-0", "it-a-0.log"]);
    expect([group.command, valuesIn(main).MASTER_ADDR]).toEqual([undefined, `a-0.${job}`]);
  });

  test("ray starts a head and its workers", () => {
    const tasks = ["head", "worker"].map((name) => task(name, 1, { template: template({ name }) }));
    const [head, worker] = specOf({ plugins: { ray: ["--port=7000"] }, tasks }).groups;
    expect(head.command.at(-1)).toMatch(/^ray start --block --head .*--port=7000 /);
    expect(worker.podTemplate.spec.containers[0].command.at(-1)).toMatch(/ --address=head-0.\$\(MUSTER_JOB_ID\):7000$/);
  });

  test("pytorch counts only its master and workers, and wins over a container's own variables", () => {
    const own = template({ env: ["RANK", "WORLD_SIZE"].map((name) => ({ name, value: "9" })) });
    const tasks = [task("board", 1), task("worker", 2, { template: own }), task("master", 1)];
    const { groups } = specOf({ plugins: { pytorch: ["--wait-master-enabled"], hcclrank: [] }, tasks });
    expect(groups.map(({ name }) => name)).toEqual(["master", "worker", "board"]);
    const { env, podTemplate } = groups[1];
    expect([env.RANK, env.WORLD_SIZE, env.MASTER_PORT]).toEqual([undefined, "3", "23456"]);
    expect(podTemplate.spec.initContainers).toMatchObject([{ name: "wait-for-master" }]);
    expect(podTemplate.metadata.annotations["hccl/rankIndex"]).toBe("$(RANK)");
  });

  test("a private key is refused, and not repeated", () => {
    const job = volcanoJob({ plugins: { ssh: ["--ssh-private-key=hush"] }, tasks: [task("a", 1)] });
    expect(() => convert(job)).toThrow(/^(?!.*hush).*--ssh-private-key would be stored/s);
  });
});

const LOCAL = { clusters: ["local"] };
const two = [task("a", 2)];
const waitsFor = (name: string, other: string) => task(name, 1, { dependsOn: { name: [other] } });

test.each([
  [{ tasks: [waitsFor("a", "b"), waitsFor("b", "a")] }, "dependsOn: makes a cycle"],
  [{ tasks: [waitsFor("a", "c")] }, 'dependsOn.name[0]: there is no task "c"'],
  [{ tasks: [task("a", 1), task("a", 1)] }, 'two tasks are called "a"'],
  [{ minSuccess: 3, tasks: two }, "minSuccess: must be at most"],
  [{ minAvailable: 3, tasks: two }, "spec.minAvailable: is more than the 2 replicas"],
  [{ networkTopology: { highestTierAllowed: 0 }, tasks: two }, "spec.networkTopology: "],
  [{ tasks: [task("a", 1, { topologyPolicy: "single-numa-node" })] }, "topologyPolicy: "],
  [{ plugins: { ray: [] }, tasks: two }, 'plugins.ray: the job has no task "head"'],
  [{ plugins: { shh: [] }, tasks: two }, "plugins.shh: Volcano has no such plugin"],
  [{ plugins: { ssh: ["--ssh-port=two"] }, tasks: two }, "--ssh-port must be a whole number"],
  [{ policies: [on("PodFailed", "CompleteJob")], tasks: two }, "policies[0]: a job cannot complete by"],
  [{ policies: [on("TaskCompleted", "RestartJob")], tasks: two }, "policies[0]: Muster does not run a task again"],
  [{ policies: [on("PodFailed", "AbortJob"), on("PodFailed", "RestartJob")], tasks: two }, "an earlier policy"],
  [{ plugins: { mpi: ["--master=a"] }, tasks: two }, "plugins.mpi: its pods log in", LOCAL],
])("a refusal names its line and field: %#", (spec, cause, options = {}) => {
  expect(() => specOf(spec, options)).toThrow(cause);
  expect(() => specOf(spec, options)).toThrow(/^in.yaml:\d+:\d+: /);
});
