import { readFileSync } from "node:fs";
import { beforeAll, expect, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { POD_GROUPS } from "../../../src/executors/kubernetes/dialects/pod-group.ts";
import { apiVersionOf, JOB_KINDS } from "../../../src/formats/kinds/index.ts";
import { EVENTS, hasStatus, type Kind, namespacedKind } from "../../../src/kube/index.ts";
import { BUSYBOX_IMAGE, installCrd, looseCrd, realCrd } from "../../harness/kube/index.ts";
import { sharedPlane, site } from "../site.ts";

export const { volcano: VOLCANO, coscheduling: COSCHEDULING } = POD_GROUPS;

export function kindOf(name: string, group?: string): Kind {
  const kind = JOB_KINDS.find((each) => each.kind === name && each.group === (group ?? each.group));
  return namespacedKind(apiVersionOf(kind), kind.kind, kind.plural);
}

export const JOB = kindOf("Job", "batch");
export const RAY_CLUSTER = kindOf("RayCluster");

/** The rules of these ClusterRoles in the example. */
export function exampleRules(...roles: string[]) {
  return parseAllDocuments(readFileSync("examples/kubernetes/rbac.yaml", "utf8"))
    .map((document) => document.toJS())
    .filter(({ kind, metadata }) => kind.endsWith("Role") && roles.includes(metadata.name))
    .flatMap(({ rules }) => rules);
}

export function crdOf(kind: Kind) {
  const crd = looseCrd(kind);
  // A group under k8s.io needs this, and Volcano keeps its status in the object itself.
  Object.assign(crd.metadata, { annotations: { "api-approved.kubernetes.io": "unapproved, for tests" } });
  if (kind === VOLCANO) crd.spec.versions[0].subresources = {};
  return (kind === VOLCANO && realCrd("volcano-podgroups.yaml")) || crd;
}

export function template(cpu = 1, metadata = {}, spec: object = { schedulerName: "muster" }) {
  const containers = [{ name: "work", image: BUSYBOX_IMAGE, resources: { requests: { cpu: `${cpu}` } } }];
  return { metadata, spec: { restartPolicy: "Never", containers, ...spec } };
}

/** Metadata for what the object owns. */
export function under({ apiVersion, kind, metadata: { name, uid } }, more = {}) {
  return { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }], ...more };
}

export const manifestOf = ({ apiVersion, kind }: Kind, name: string, spec: object, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
});

export const condition = (type: string, more = {}) => ({ conditions: [{ type, status: "True", ...more }] });

/** A control plane that serves these kinds. Muster uses it with no more than the example's permissions. */
export function operatorPlane(...kinds: Kind[]) {
  const plane = sharedPlane();
  let kubeconfig: string;
  beforeAll(async () => {
    await Promise.all(kinds.map((kind) => installCrd(plane(), crdOf(kind))));
    ({ kubeconfig } = await plane().serviceAccount(
      "muster",
      exampleRules("muster", "muster-leases", "muster-operators"),
    ));
  });

  /** The test plays the operators. */
  const start = async (cpus: number[], { config, ...options }: Record<string, unknown> = {}) => {
    const { client } = plane();
    const made = new Set([JOB, ...kinds]);
    const base = await site(plane(), ...cpus);
    const { namespace } = base;
    onTestFinished(async () => {
      await base.muster.kill();
      const removeAll = async (kind: Kind) => {
        for (const { metadata } of await client.list(kind)) {
          await client.delete(kind, metadata, { propagationPolicy: "Background" });
        }
      };
      await Promise.all(
        [...made].map((kind) => removeAll(kind).catch((error) => expect(hasStatus(error, 404)).toBe(true))),
      );
    });
    if (config) await base.muster.serve(["--config", base.muster.write("config.yaml", JSON.stringify(config))]);
    await base.connect({ kubeconfig, ...options });
    const jobs = async () => (await (await base.muster.client()).list("jobs", { allUsers: true })).items;
    return Object.assign(base, {
      jobs,
      job: async (name: string) => (await jobs()).find(({ metadata }) => metadata.name === name),
      names: async () => (await jobs()).map(({ metadata }) => metadata.name).sort(),
      create(kind: Kind, name: string, spec: object, metadata = {}) {
        made.add(kind);
        return client.create(kind, { metadata: { name, namespace, ...metadata }, spec });
      },
      submitObjects: (...items: object[]) =>
        base.muster.ok([
          "submit",
          base.muster.write("objects.json", JSON.stringify({ apiVersion: "v1", kind: "List", items })),
        ]),
      async made(kind: Kind, name: string) {
        await expect.poll(() => client.find(kind, { name, namespace })).toBeDefined();
        return client.get(kind, { name, namespace });
      },
      /** A job of Muster's that displaces others. The answer ends it. */
      async displace(cpu: number) {
        const { id } = (await base.submit("urgent", { cpu, priority: 9, preemptOwn: true })).metadata;
        await base.running(id, 1);
        return () => base.succeed(id, 1);
      },
      find: (kind: Kind, name: string) => client.find(kind, { name, namespace }),
      patch: (kind: Kind, name: string, patch) => client.patch(kind, { name, namespace }, patch),
      report: (kind: Kind, name: string, status: object) =>
        client.patch(kind, { name, namespace }, { status }, { subresource: "status" }),
      shows: (kind: Kind, name: string, status: object) =>
        expect.poll(async () => (await client.find(kind, { name, namespace }))?.status).toMatchObject(status),
      uses: (cpu: number, queue?: string) =>
        expect.poll(async () => Number((await base.used(queue)).cpu ?? 0)).toBe(cpu),
      async isTold(pod: string, reason: string, words: string) {
        await expect.poll(() => base.condition(pod)).toMatchObject({ reason, message: expect.stringContaining(words) });
        const events = async () =>
          (await client.list(EVENTS, { namespace })).filter(({ involvedObject }) => involvedObject.name === pod);
        await expect.poll(events).toContainEqual(expect.objectContaining({ message: expect.stringContaining(words) }));
      },
    });
  };
  return { plane, start };
}
