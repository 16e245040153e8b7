// Other schedulers' queue files, applied with the command line, on a real API server.
import { beforeAll, expect, test } from "vitest";
import { stringify } from "yaml";
import { NAMESPACES, NODES } from "../../src/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { JOB, operatorPlane, template } from "./operators/site.ts";

const GPU = "nvidia.com/gpu";
const IN_TEAM = { "kueue.x-k8s.io/queue-name": "team" };

const kueue = (kind: string, name: string, spec: object, namespace?: string) => ({
  apiVersion: "kueue.x-k8s.io/v1beta2",
  kind,
  metadata: { name, namespace },
  spec,
});

/** Flavors, a ClusterQueue with that much of one resource in each, and the LocalQueue `team`. */
function kueueQueues(
  namespace: string,
  flavors: Record<string, [number, object?]>,
  namespaceSelector = {},
  resource = "cpu",
) {
  const quotas = Object.entries(flavors).map(([name, [nominalQuota]]) => ({
    name,
    resources: [{ name: resource, nominalQuota }],
  }));
  return [
    ...Object.entries(flavors).map(([name, [, spec = {}]]) => kueue("ResourceFlavor", name, spec)),
    kueue("ClusterQueue", "shared", {
      namespaceSelector,
      resourceGroups: [{ coveredResources: [resource], flavors: quotas }],
    }),
    kueue("LocalQueue", "team", { clusterQueue: "shared" }, namespace),
  ];
}

function batchJob(name: string, namespace: string, limits: object) {
  const pods = template(0, {}, {});
  pods.spec.containers[0].resources = { limits };
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name, namespace, labels: IN_TEAM },
    spec: { template: pods },
  };
}

describeOnControlPlane("queues of other schedulers", () => {
  const { plane, start } = operatorPlane();
  beforeAll(() => plane().startControllers("job-controller"));

  async function begin(cpus: number[], options = {}) {
    const site = await start(cpus, options);
    const run = async (command: string, ...documents: object[]) => {
      const file = site.muster.write("in.yaml", documents.map((each) => stringify(each)).join("---\n"));
      return site.muster.ok([command, file]);
    };
    const nodeOf = async (pod: string) => (await site.pods(pod))[0]?.spec.nodeName;
    const mark = (metadata: object) => plane().client.patch(NAMESPACES, { name: site.namespace }, { metadata });
    return Object.assign(site, { run, nodeOf, mark });
  }

  test("a ClusterQueue gives out only what it covers, and Muster requests nothing of its own", async () => {
    const site = await begin([]);
    const { namespace } = site;
    await site.kubelet.addNode("gpus", { resources: { cpu: "8", [GPU]: "8" } });
    await site.run("apply", ...kueueQueues(namespace, { plain: [4] }));
    await site.run("submit", batchJob("cpu", namespace, { cpu: 1 }));
    await site.running("cpu", 1);
    await expect(site.run("submit", batchJob("gpu", namespace, { cpu: 1, [GPU]: 8 }))).rejects.toThrow(
      "gives out no gpu, only cpu",
    );

    await site.run("apply", ...kueueQueues(namespace, { plain: [4] }, {}, GPU));
    await site.run("submit", batchJob("only-gpu", namespace, { [GPU]: 1 }));
    await site.running("only-gpu", 1);
    const { metadata, spec } = batchJob("bare", namespace, { [GPU]: 1 });
    await site.run("submit", { apiVersion: "v1", kind: "Pod", metadata, spec: spec.template.spec });
    await site.reaches("bare", { state: "Running" });
    await site.createPod("foreign", { metadata: { labels: IN_TEAM } });
    await site.isTold("foreign", "QueueLimit", "gives out no cpu, only gpu");
  });

  test("pods and submitted work wait until their namespace has the labels, and then go to their flavors' nodes", async () => {
    const site = await begin([8, 8, 8]);
    const { client } = plane();
    const taints = [{ key: "spot", effect: "NoExecute" }];
    await client.patch(NODES, { name: "n1" }, { metadata: { labels: { type: "spot" } }, spec: { taints } });
    await client.patch(NODES, { name: "n2" }, { metadata: { labels: { type: "firm" } } });
    const flavors = {
      spot: [2, { nodeLabels: { type: "spot" }, tolerations: taints }],
      firm: [2, { nodeLabels: { type: "firm" } }],
    };
    await site.run("apply", ...kueueQueues(site.namespace, flavors, { matchLabels: { team: "a" } }));
    await site.createPod("pod", { metadata: { labels: IN_TEAM } });
    const own = await site.submit("own", { queue: "team" });
    await site.isTold("pod", "QueuePolicy", "only those with team=a");
    await site.reaches("own", { state: "Submitted", reason: "QueuePolicy" });

    await site.mark({ labels: { team: "a" } });
    await expect.poll(() => Promise.all(["pod", own.metadata.id].map(site.nodeOf))).toEqual(["n1", "n1"]);
    for (const { spec } of await site.bound()) expect(spec.tolerations).toEqual(expect.arrayContaining(taints));
    await site.run("submit", batchJob("object", site.namespace, { cpu: 2 }));
    await expect.poll(() => site.nodeOf("object")).toBe("n2");
    await site.createPod("more", { metadata: { labels: IN_TEAM } });
    await site.isTold("more", "QueueLimit", "needs 1 cpu in spot; shared uses 2 of its max 2; or needs 1 cpu in firm");
    const { stdout } = await site.muster.run(["describe", "queue", "shared"]);
    expect(stdout).toMatch(/Node group spot:? +type=spot; for cpu; tolerates spot; min 2 cpu; max 2 cpu; uses 2 cpu/);
  });

  const yunikorn = {
    partitions: [
      {
        name: "default",
        placementrules: [
          { name: "provided" },
          { name: "tag", value: "namespace", create: true, parent: { name: "tag", value: "namespace.parentqueue" } },
        ],
        queues: [
          {
            name: "root",
            queues: [
              { name: "private", submitacl: " dev", limits: [{ users: ["ann"], maxresources: { vcore: 1 } }] },
              { name: "tenants", submitacl: "*", parent: true },
            ],
          },
        ],
      },
    ],
  };
  const asAnn = {
    labels: { "yunikorn.apache.org/queue": "root.private" },
    annotations: { "yunikorn.apache.org/user.info": JSON.stringify({ user: "ann", groups: ["dev"] }) },
  };

  test("a pod is not taken at its word for its user, and the rules make a queue with its namespace's quota", async () => {
    const site = await begin([8]);
    await site.run("apply", { "queues.yaml": stringify(yunikorn) });
    await site.createPod("first", { metadata: asAnn });
    await site.isTold("first", "QueuePolicy", "no placement rule has a queue for work that names queue private");

    const quota = JSON.stringify({ cpu: "1" });
    await site.mark({
      annotations: { "yunikorn.apache.org/parentqueue": "root.tenants", "yunikorn.apache.org/namespace.quota": quota },
    });
    await site.running("first", 1);
    await site.createPod("second");
    await site.isTold("second", "QueueLimit", `tenants.${site.namespace} uses 1 of its max 1`);
  });

  test("where the cluster vouches for a pod's user, ACLs and named limits hold for it", async () => {
    const site = await begin([8], { trustUserInfo: true });
    await site.run("apply", yunikorn);
    await site.create(JOB, "first", { template: template(1, asAnn) });
    await site.running("first", 1);
    await site.createPod("second", { metadata: asAnn });
    await site.isTold("second", "UserLimit", "ann in private uses 1 of its max 1");
    const annotations = { "yunikorn.apache.org/user.info": JSON.stringify({ user: "eve" }) };
    await site.createPod("third", { metadata: { ...asAnn, annotations } });
    await site.isTold("third", "QueuePolicy", "is for eve");
  });
});
