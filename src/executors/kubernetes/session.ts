import type { JobKinds } from "../../formats/kinds/index.ts";
import {
  credentialsFromFile,
  credentialsFromText,
  credentialsInCluster,
  KubeClient,
  type KubeCredentials,
  ServedKinds,
} from "../../kube/index.ts";
import type { ExecutorContext } from "../contract.ts";
import type { ApiConnection, Reporter } from "./api-connection.ts";
import { Leases } from "./leases.ts";
import { OwnershipMarks } from "./marks.ts";
import type { KubernetesOptions } from "./options.ts";

/** What the server's configuration says for all of its clusters. */
export interface ServerSettings {
  readonly kinds: JobKinds;
  readonly hasWebhook: boolean;
}

/** One connection to a cluster: what every part of the executor works with. */
export interface ClusterSession extends ApiConnection {
  /** Follows the kinds that a CRD defines, which may come and go. */
  readonly served: ServedKinds;
  readonly kinds: JobKinds;
  /** The namespace for jobs whose queue names none. */
  readonly namespace: string;
  readonly marks: OwnershipMarks;
  readonly leases: Leases;
}

export async function openSession(
  context: ExecutorContext<KubernetesOptions>,
  kinds: JobKinds,
  report: Reporter,
  signal: AbortSignal,
): Promise<ClusterSession> {
  const { options, installation, cluster, log } = context;
  const credentials = await credentialsOf(options);
  const namespace = options.namespace ?? credentials.namespace;
  const marks = new OwnershipMarks(installation, cluster);
  const client = new KubeClient(credentials);
  const served = new ServedKinds(client, { logger: log, signal });
  const leases = new Leases({ client, options, log, report, signal }, context);
  return { client, served, kinds, options, namespace, marks, leases, log, report, signal };
}

function credentialsOf({ kubeconfig, kubeconfigData, context }: KubernetesOptions): Promise<KubeCredentials> {
  if (kubeconfig !== undefined) return credentialsFromFile(kubeconfig, { context });
  // Only admins write clusters, so the text may run a program.
  if (kubeconfigData !== undefined) return credentialsFromText(kubeconfigData, { context, allowExec: true });
  return credentialsInCluster();
}
