import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { clusterKind, type KubeClient, namespacedKind, PODS } from "../../../src/kube/index.ts";
import { ControlPlane, FakeKubelet, podDraft } from "../../harness/kube/index.ts";

export const NODE = "n1";
export const RBAC = fileURLToPath(new URL("../../../examples/kubernetes/rbac.yaml", import.meta.url));
export const QUOTAS = namespacedKind("v1", "ResourceQuota", "resourcequotas");
export const LIMIT_RANGES = namespacedKind("v1", "LimitRange", "limitranges");
const ADMISSION = "admissionregistration.k8s.io/v1";
const POLICIES = clusterKind(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
const POLICY_BINDINGS = clusterKind(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings");

const kubeconfigs = new WeakMap<ControlPlane, Promise<string>>();

/** A kubeconfig of the example account. Every test runs as it, which shows that its role suffices. */
export function exampleKubeconfig(plane: ControlPlane) {
  const make = async () => {
    await plane.kubectl("apply", "--validate=false", "-f", RBAC);
    const token = (await plane.kubectl("create", "token", "muster", "--namespace", "muster")).trim();
    return plane.writeKubeconfig({ user: { token } });
  };
  if (!kubeconfigs.has(plane)) kubeconfigs.set(plane, make());
  return kubeconfigs.get(plane);
}

/** One control plane and one fake node for all the tests of a `describe`. */
export function sharedCluster() {
  const cluster = {} as { plane: ControlPlane; client: KubeClient; kubelet: FakeKubelet };
  beforeAll(async () => {
    cluster.plane = await ControlPlane.start();
    cluster.client = cluster.plane.client;
    cluster.kubelet = await FakeKubelet.start(cluster.plane);
    await cluster.kubelet.addNode(NODE, { resources: { "nvidia.com/gpu": "2" } });
  });
  afterAll(() => cluster.plane?.stop());
  return cluster;
}

/** Has admission refuse every bind in a namespace. Resolves once it does. */
export async function refuseBinds(client: KubeClient, namespace: string, message: string) {
  const name = namespace;
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods/binding"] }];
  const policy = await client.create(POLICIES, {
    metadata: { name },
    spec: {
      matchConstraints: { resourceRules },
      validations: [{ expression: `request.namespace != "${namespace}"`, message }],
    },
  });
  onTestFinished(async () => void (await client.delete(POLICIES, policy.metadata)));
  await client.create(POLICY_BINDINGS, { metadata: { name }, spec: { policyName: name, validationActions: ["Deny"] } });
  const tryBind = async () => {
    const { metadata } = await client.create(PODS, podDraft({ namespace, generateName: "probe-" }));
    const answer = await client.bind(metadata, "nowhere").catch((error) => error.message);
    await client.delete(PODS, metadata, { gracePeriodSeconds: 0 });
    return answer ?? "";
  };
  await expect.poll(tryBind, { interval: 100 }).toContain(message);
}
