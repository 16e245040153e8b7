import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { chartValues, VALUES_SCHEMA, valuesSchema } from "../../scripts/chart-schema.ts";
import { kubernetesOptions } from "../../src/executors/kubernetes/options.ts";
import { readConfig } from "../../src/formats/config.ts";
import { CHART, helm, objectsIn } from "../harness/kube/chart.ts";
import { describeUnless } from "../harness/kube/suites.ts";
import { whyNoControlPlane } from "../harness/kube/tools.ts";

const read = (path: string | URL) => readFileSync(new URL(path, new URL("../../", import.meta.url)), "utf8");

async function render(values: object) {
  const objects = objectsIn(await helm(["template", "muster", CHART, "-n", "muster"], values));
  const find = (wanted: string) => objects.find(({ kind }) => kind === wanted);
  const bytes = Buffer.from(find("ConfigMap").data["config.yaml"]);
  const config = readConfig({ name: "/etc/muster/config.yaml", bytes }).value;
  return { objects, find, config, pod: find("Deployment").spec.template.spec };
}

/** Each thing that the account may do, and where. */
function grantsIn(objects) {
  const bindings = objects.filter(({ subjects }) => subjects);
  return bindings.flatMap(({ roleRef, subjects, metadata: { namespace } }) => {
    const { rules } = objects.find(({ kind, metadata }) => kind === roleRef.kind && metadata.name === roleRef.name);
    return rules.map((rule) => ({ role: roleRef.name, namespace, subjects, ...rule }));
  });
}

test("the values' schema is current; `npm run chart` writes it anew", () => {
  expect(JSON.parse(read(VALUES_SCHEMA))).toEqual(valuesSchema());
});

test("the chart is for this version, and the manual has each of its own values", () => {
  const [{ version, appVersion }] = objectsIn(read("deploy/helm/muster/Chart.yaml"));
  expect([version, appVersion]).toEqual(Array(2).fill(JSON.parse(read("package.json")).version));
  const manual = read("docs/install.md");
  expect(Object.keys(chartValues.shape).filter((name) => !manual.includes(`\`${name}`))).toEqual(["global"]);
});

describeUnless(whyNoControlPlane(), "the chart's values", () => {
  test("it grants just what the example does, and has the CRDs as they were generated", async () => {
    const { objects } = await render({ schedulerNames: ["muster", "volcano", "yunikorn", "kai-scheduler"] });
    const example = grantsIn(objectsIn(read("examples/kubernetes/rbac.yaml")));
    expect(example.length).toBeGreaterThan(20);
    expect(grantsIn(objects)).toHaveLength(example.length);
    expect(grantsIn(objects)).toEqual(expect.arrayContaining(example));
    const specs = (all) => all.filter(({ kind }) => kind === "CustomResourceDefinition").map(({ spec }) => spec);
    expect(specs(objects)).toEqual(specs(objectsIn(read("examples/kubernetes/crds.yaml"))));
  });

  test("a team's settings reach the server as they were written, with each file that they name", async () => {
    const settings = {
      advertise: "https://muster.example.org",
      trustedProxies: ["10.0.0.0/8"],
      database: "postgres://muster@db/muster",
      party: "no",
      retention: "90d",
      metricsListen: "0.0.0.0:9090",
      rateLimits: { burst: 2_000_000 },
      queues: [{ metadata: { name: "lab" }, spec: { max: { gpu: "8" } } }],
    };
    const { config, pod, find, objects } = await render({
      ...settings,
      replicas: 3,
      crds: false,
      withoutRoles: ["operators"],
      schedulerNames: ["batch"],
      topology: [{ name: "rack", label: "example.com/rack" }],
      clusterOptions: { leaseNamespace: "locks", autoscaling: true },
      persistence: { logsClaim: "logs" },
      databasePasswordFile: "secrets/db/password",
      oidc: {
        issuer: "https://id.example.org",
        clientId: "m",
        clientSecretFile: "secrets/id/secret",
        defaultRole: "user",
      },
      webhook: { certFile: "secrets/hook/tls.crt", keyFile: "secrets/hook/tls.key" },
      admission: { caBundle: "PEM" },
      clusters: [
        {
          metadata: { name: "west" },
          spec: { executor: "kubernetes", options: { kubeconfig: "secrets/west/config" } },
        },
      ],
    });
    expect(config).toMatchObject({
      ...settings,
      localCluster: false,
      tls: undefined,
      webhook: { schedulerName: "batch" },
      blobStore: { folder: "/var/lib/muster/clusters/.blobs" },
    });
    expect(config.clusters.map(({ spec }) => spec.topology?.[0].name)).toEqual(["rack", undefined]);
    const [here, west] = config.clusters.map(({ spec }) => kubernetesOptions.parse(spec.options));
    expect(here).toMatchObject({ namespace: "default", autoscaling: true, serverUrl: settings.advertise });

    const { databasePasswordFile, oidc, webhook } = config;
    const mounted = pod.volumes[0].projected.sources.flatMap(({ secret }) => secret?.items ?? []);
    expect(mounted.map(({ path }) => `/etc/muster/${path}`).sort()).toEqual(
      [databasePasswordFile, oidc.clientSecretFile, webhook.certFile, webhook.keyFile, west.kubeconfig].sort(),
    );
    expect(pod.containers[0].readinessProbe.httpGet).toMatchObject({ path: "/readyz", scheme: "HTTP" });
    expect(pod.volumes.flatMap((volume) => volume.persistentVolumeClaim ?? [])).toEqual([{ claimName: "logs" }]);
    expect(find("PodDisruptionBudget").spec.selector).toEqual(find("Deployment").spec.selector);
    expect(atob(find("MutatingWebhookConfiguration").webhooks[0].clientConfig.caBundle)).toBe("PEM");
    expect(["Secret", "PersistentVolumeClaim", "CustomResourceDefinition"].filter(find)).toEqual([]);
    const grants = grantsIn(objects);
    expect(grants.find(({ resourceNames }) => resourceNames)).toMatchObject({
      namespace: "locks",
      resourceNames: ["muster-batch"],
    });
    expect(grants.map(({ role }) => role)).not.toContain("muster-operators");
  });

  const cluster = (name: string, spec: object) => ({ clusters: [{ metadata: { name }, spec }] });
  test.each([
    [{ retenton: "90d" }, "retenton"],
    [{ retention: 90 }, "retention"],
    [{ oidc: { issuer: "https://id.example.org" } }, "clientId"],
    [{ localCluster: true }, "localCluster"],
    [{ replicas: 2 }, "needs PostgreSQL"],
    [{ database: "postgres://muster:sesame@db/muster" }, "use databasePasswordFile"],
    [{ databaseFile: "db/url" }, "write secrets/NAME/KEY"],
    [{ clusterOptions: { namespace: "muster" } }, "could read its Secrets"],
    [{ oidc: { issuer: "https://id.example.org", clientId: "m" } }, "oidc needs advertise"],
    [{ webhook: { certFile: "/a" } }, "or neither"],
    [{ webhook: { certFile: "/a", keyFile: "/b" } }, "set admission.caBundle"],
    [cluster("west", { executor: "kubernetes", options: { kubeconfigData: "x" } }), "would be in a ConfigMap"],
    [cluster("kubernetes", { executor: "kubernetes" }), "set its options in clusterOptions"],
    [cluster("local", { executor: "local" }), "in the server's own pod"],
  ])("it refuses %j", async (values, cause) => {
    await expect(render({ crds: false, trustedProxies: ["10.0.0.0/8"], ...values })).rejects.toThrow(cause);
  });
});
