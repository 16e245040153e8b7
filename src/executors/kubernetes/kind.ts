import { validate } from "../../model/schemas/validate.ts";
import type { ExecutorContext, ExecutorKind } from "../contract.ts";
import type { PodExecutor } from "../pods.ts";
import { KubernetesExecutor } from "./executor.ts";
import { type KubernetesOptions, kubernetesOptions } from "./options.ts";

interface KubernetesKind extends Omit<ExecutorKind<KubernetesOptions>, "create"> {
  create(context: ExecutorContext<KubernetesOptions>): PodExecutor;
}

/** Runs tasks as pods, and schedules the pods of others that name Muster. */
export const kubernetesExecutor: KubernetesKind = {
  name: "kubernetes",
  capabilities: ["images", "logs", "exec", "volumes", "claims", "secrets", "podTemplates", "nodeChanges", "swarms"],
  secretOptions: ["kubeconfigData"],
  parseOptions: (written) => validate(kubernetesOptions, written),
  create: (context) => new KubernetesExecutor(context),
};

/** The Kubernetes kind for a server that also serves the admission webhook. */
export const kubernetesExecutorWithWebhook: KubernetesKind = {
  ...kubernetesExecutor,
  create: (context) => new KubernetesExecutor(context, true),
};
