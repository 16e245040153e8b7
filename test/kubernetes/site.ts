import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { NODES, PODS } from "../../src/kube/index.ts";
import { chartAccount } from "../harness/kube/chart.ts";
import {
  BUSYBOX_IMAGE,
  ControlPlane,
  type ControlPlaneOptions,
  FakeKubelet,
  type FaultProxy,
  podDraft,
} from "../harness/kube/index.ts";
import type { Relay } from "../harness/kube/relay.ts";
import { installation } from "../harness/muster.ts";

/** One real control plane for all the tests of the suite that this is called in. */
export function sharedPlane(options?: ControlPlaneOptions) {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await ControlPlane.start(options);
  });
  beforeEach(() => plane.dropLeases());
  afterAll(() => plane?.stop());
  return () => plane;
}

/** A real Muster and a namespace of its own on a real control plane. */
export class Site {
  readonly muster = installation();
  kubelet!: FakeKubelet;

  constructor(
    readonly plane: ControlPlane,
    readonly namespace: string,
  ) {}

  /** Adds the cluster, by default with the account that the Helm chart makes, and waits until it is Running. */
  async connect({
    name = "east",
    proxy,
    ...options
  }: { name?: string; proxy?: FaultProxy | Relay } & Record<string, unknown> = {}) {
    const parts = options.kubeconfig ? {} : { user: await chartAccount(this.plane) };
    const kubeconfig = (proxy ?? this.plane).writeKubeconfig(parts);
    const spec = { executor: "kubernetes", options: { kubeconfig, namespace: this.namespace, ...options } };
    await (await this.muster.client()).apply([{ kind: "Cluster", metadata: { name }, spec }]);
    await expect.poll(() => this.cluster(name)).toMatchObject({ state: "Running" });
    return this;
  }

  async cluster(name = "east") {
    return (await (await this.muster.client()).get("clusters", name)).status;
  }

  async queue(name: string, spec: object) {
    await (await this.muster.client()).apply([{ kind: "Queue", metadata: { name }, spec }]);
  }

  async used(queue = "default") {
    return (await (await this.muster.client()).get("queues", queue)).status.used;
  }

  async submit(name: string, { replicas = 1, cpu = 1, group = {}, ...spec }: Record<string, unknown> = {}) {
    const groups = [{ replicas, image: BUSYBOX_IMAGE, resources: { cpu }, ...group }];
    return (await (await this.muster.client()).submit([{ metadata: { name }, spec: { groups, ...spec } }]))[0];
  }

  /** Undefined until there is such a job. */
  async status(name: string) {
    return (await (await this.muster.client()).list("jobs", { name, allUsers: true })).items[0]?.status;
  }

  reaches(name: string, status: object) {
    return expect.poll(() => this.status(name)).toMatchObject(status);
  }

  async tasks(job: string) {
    return (await (await this.muster.client()).list("tasks", { job })).items.map(({ status }) => status);
  }

  /** A pod that names Muster, as an operator would make it. */
  async createPod(name: string, { cpu = 1, gang, size, metadata, ...spec }: Record<string, unknown> = {}) {
    const annotations = gang ? { "muster.dev/gang": gang, "muster.dev/gang-size": `${size}` } : {};
    const resources = { requests: { cpu: `${cpu}` } };
    const meta = { name, namespace: this.namespace, annotations, ...metadata };
    return this.plane.client.create(PODS, podDraft(meta, { schedulerName: "muster", ...spec }, { resources }));
  }

  async pods(prefix = "") {
    const items = await this.plane.client.list(PODS, { namespace: this.namespace });
    return items.filter(({ metadata }) => metadata.name.startsWith(prefix));
  }

  async bound(prefix = "") {
    return (await this.pods(prefix)).filter(({ spec }) => spec.nodeName);
  }

  /** The PodScheduled condition of a pod. */
  async condition(name: string) {
    const { status } = await this.plane.client.get(PODS, { name, namespace: this.namespace });
    return status?.conditions?.find(({ type }) => type === "PodScheduled");
  }

  /** Waits until that many such pods run, and gives them. */
  async running(prefix: string, count: number) {
    const running = async () => (await this.pods(prefix)).filter(({ status }) => status?.phase === "Running");
    await expect.poll(running).toHaveLength(count);
    return running();
  }

  async succeed(prefix: string, count: number) {
    for (const { metadata } of await this.running(prefix, count)) await this.kubelet.succeed(metadata);
  }

  async kubectlApply(object: object) {
    await this.plane.kubectl(
      "apply",
      "-n",
      this.namespace,
      "-f",
      this.muster.write("object.json", JSON.stringify(object)),
    );
  }
}

/** With a fake node, called n0 and so on, for each number of CPUs. Its pods and nodes go when the test ends. */
export async function site(plane: ControlPlane, ...cpus: number[]) {
  const namespace = await plane.namespace();
  const kubelet = await FakeKubelet.start(plane);
  // Registered first, so that it runs after Muster has been stopped.
  onTestFinished(async () => {
    await kubelet.stop();
    for (const kind of [PODS, NODES]) {
      const items = await plane.client.list(kind);
      await Promise.all(items.map(({ metadata }) => plane.client.delete(kind, metadata, { gracePeriodSeconds: 0 })));
    }
  });
  await Promise.all(cpus.map((cpu, at) => kubelet.addNode(`n${at}`, { resources: { cpu: `${cpu}` } })));
  return Object.assign(new Site(plane, namespace), { kubelet });
}

/** Has admission refuse the binding of some pods, until the answer is called. */
export async function refuseBinds({ plane, namespace }: Site, when: string) {
  const name = `no-binds-${namespace}`;
  const apiVersion = "admissionregistration.k8s.io/v1";
  const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods/binding"] };
  const expression = `request.namespace != "${namespace}" || !(request.name == "probe" || ${when})`;
  const items = [
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicy",
      metadata: { name },
      spec: { matchConstraints: { resourceRules: [rule] }, validations: [{ expression, message: "not on my watch" }] },
    },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: { name },
      spec: { policyName: name, validationActions: ["Deny"] },
    },
  ];
  const file = plane.write(`${name}.json`, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  await plane.kubectl("apply", "-f", file);
  const probe = () => plane.client.bind({ name: "probe", namespace, uid: "none" }, "n0").catch(String);
  await expect.poll(probe).toContain("not on my watch");
  return () => plane.kubectl("delete", "-f", file);
}
