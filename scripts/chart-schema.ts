// The schema of the Helm chart's values, from the server's own. `npm run chart` writes it.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { kubernetesOptions } from "../src/executors/kubernetes/options.ts";
import { serverConfig } from "../src/model/schemas/config.ts";
import { webhookConfig } from "../src/model/schemas/webhook.ts";

export const VALUES_SCHEMA = new URL("../deploy/helm/muster/values.schema.json", import.meta.url);

const DURATIONS = ["jointLease", "retention", "auditRetention", "fairShareHalfLife"];
const objects = z.array(z.looseObject({}));
const strings = z.record(z.string(), z.string());
const { kubeconfig, kubeconfigData, context, schedulerNames, ...clusterOptions } = kubernetesOptions.shape;

/** What a pod settles is left out. The server checks manifests, and says more about a fault than a schema could. */
const settings = serverConfig.omit({ kubeconfig: true, localCluster: true, replicaHost: true }).extend({
  listen: z.string(),
  webhook: webhookConfig.partial().optional(),
  clusters: objects.optional(),
  queues: objects.optional(),
});

/** "muster.config" in templates/_config.tpl keeps each of these from the server. */
export const chartValues = z.strictObject({
  admission: z.strictObject({ caBundle: z.string(), annotations: strings }),
  clusterOptions: z.strictObject(clusterOptions),
  crds: z.boolean(),
  env: objects,
  global: z.looseObject({}),
  image: z.strictObject({
    repository: z.string().min(1),
    tag: z.string(),
    pullPolicy: z.enum(["Always", "IfNotPresent", "Never"]),
  }),
  imagePullSecrets: objects,
  nodeSelector: strings,
  persistence: z.strictObject({
    size: z.string().min(1),
    storageClassName: z.string(),
    existingClaim: z.string(),
    logsClaim: z.string(),
  }),
  podAnnotations: strings,
  podSecurityContext: z.looseObject({}),
  priorityClassName: z.string(),
  replicas: z.int().min(0),
  resources: z.looseObject({}),
  service: z.strictObject({ type: z.enum(["ClusterIP", "NodePort", "LoadBalancer"]), annotations: strings }),
  tolerations: objects,
  volumeMounts: objects,
  volumes: objects,
  withoutRoles: z.array(z.enum(["objects", "operators", "ssh", "swarms"])),
});

export function valuesSchema(): object {
  return z.toJSONSchema(settings.extend(chartValues.partial().shape), {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    // Helm's regular expressions are Go's, which cannot read all of JavaScript's.
    override({ jsonSchema, path }) {
      delete jsonSchema.pattern;
      delete jsonSchema.format;
      // A bare number has no unit.
      if (DURATIONS.includes(`${path.at(-1)}`)) Object.assign(jsonSchema, { type: "string", pattern: "[a-z:]" });
    },
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(VALUES_SCHEMA, JSON.stringify(valuesSchema()));
