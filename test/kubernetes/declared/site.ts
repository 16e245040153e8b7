import { expect, onTestFinished } from "vitest";
import { clusterKind, EVENTS, namespacedKind } from "../../../src/kube/index.ts";
import { exampleKubeconfig } from "../../executors/kubernetes/fixtures.ts";
import { BUSYBOX_IMAGE, type ControlPlane } from "../../harness/kube/index.ts";
import { type Site, site } from "../site.ts";

export const JOBS = namespacedKind("muster.dev/v1", "Job", "jobs");
export const SWARMS = namespacedKind("muster.dev/v1", "Swarm", "swarms");
export const QUEUES = clusterKind("muster.dev/v1", "Queue", "queues");
export const VOLCANO_QUEUES = clusterKind("scheduling.volcano.sh/v1beta1", "Queue", "queues");
export const ELASTIC_QUOTAS = namespacedKind("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", "elasticquotas");

/** As a user would: what `muster crds` prints, given to kubectl. */
export async function installOwnCrds({ muster, plane }: Site) {
  const text = await muster.ok(["crds"]);
  await plane.kubectl("apply", "-f", plane.write("crds.yaml", text));
  await plane.kubectl("wait", "--timeout=90s", "--for=condition=Established", "crd", "--all");
}

export function jobObject(name: string, { replicas = 1, cpu = 1, group = {}, ...spec }: Record<string, unknown> = {}) {
  const groups = [{ replicas, image: BUSYBOX_IMAGE, resources: { cpu }, ...group }];
  return { apiVersion: "muster.dev/v1", kind: "Job", metadata: { name }, spec: { groups, ...spec } };
}

/** A Muster that runs as the example account, and makes its own pods in another namespace than the test's. */
export async function objectSite(plane: ControlPlane, ...cpus: number[]) {
  onTestFinished(async () => {
    for (const kind of [JOBS, SWARMS, QUEUES, VOLCANO_QUEUES, ELASTIC_QUOTAS]) {
      const items = await plane.client.list(kind).catch(() => []);
      await Promise.all(items.map(({ metadata }) => plane.client.delete(kind, metadata)));
    }
  });
  const made = await site(plane, ...cpus);
  const { namespace } = made;
  const options = { kubeconfig: await exampleKubeconfig(plane), namespace: "default" };
  await made.connect(options);
  const get = (kind, name: string) => plane.client.get(kind, { name, namespace });
  return Object.assign(made, {
    options,
    get,
    api: () => made.muster.client(),
    kubectl: (...args: string[]) => plane.kubectl("-n", namespace, ...args),
    create: (kind, name: string, spec: object, metadata = {}) =>
      plane.client.create(kind, { metadata: { name, ...(kind.namespaced && { namespace }), ...metadata }, spec }),
    createJob: (name: string, fields = {}) =>
      plane.client.create(JOBS, { ...jobObject(name, fields), metadata: { name, namespace } }),
    edit: (kind, name: string, spec: object) => plane.client.patch(kind, { name, namespace }, { spec }),
    remove: async (kind, name: string) => plane.client.delete(kind, (await get(kind, name)).metadata),
    /** Waits until an object's status matches, and gives it. */
    async shows(kind, name: string, status: object) {
      await expect.poll(async () => (await get(kind, name)).status).toMatchObject(status);
      return (await get(kind, name)).status;
    },
    /** Waits until an object's last edit is refused. */
    async refuses(kind, name: string, message: string) {
      const synced = async () => (await get(kind, name)).status?.conditions?.find(({ type }) => type === "Synced");
      await expect.poll(synced).toMatchObject({ status: "False", message: expect.stringContaining(message) });
    },
    async events(kind, name: string) {
      const fieldSelector = `involvedObject.uid=${(await get(kind, name)).metadata.uid}`;
      return (await plane.client.list(EVENTS, { fieldSelector })).map(({ message }) => message);
    },
  });
}
