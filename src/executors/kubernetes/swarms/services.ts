// A swarm has a headless service, which gives each member its name, and with ports another for its clients.
import { isDeepStrictEqual } from "node:util";
import { hasStatus, SERVICES, type Service } from "../../../kube/index.ts";
import { messageOf } from "../../../model/errors.ts";
import { MEMBER_GROUP } from "../../../model/swarm-names.ts";
import type { HostedSwarm, SwarmSite } from "../../contract.ts";
import { namesFor } from "../marks.ts";
import { createOrFind, WRITE_TIMEOUT_MS } from "../requests.ts";
import type { ClusterSession } from "../session.ts";

export async function hostSwarm(session: ClusterSession, swarm: HostedSwarm): Promise<SwarmSite> {
  const { jobId, name, size, ports, namespace = session.namespace } = swarm;
  const headless = await ensureHeadless(session, jobId, namespace);
  const addresses = Array.from({ length: size }, (_, index) => `${MEMBER_GROUP}-${index}.${headless}.${namespace}`);
  try {
    await ensurePorts(session, swarm, namespace);
    return { addresses, service: ports.length > 0 ? `${name}.${namespace}` : undefined };
  } catch (error) {
    return { addresses, problem: `its service, ${name} in namespace ${namespace}: ${messageOf(error)}` };
  }
}

/** The headless service that an address names. */
export function subdomainOf(address: string): string | undefined {
  return address.split(".")[1];
}

async function ensureHeadless(session: ClusterSession, jobId: string, namespace: string): Promise<string> {
  const spec = { clusterIP: "None", publishNotReadyAddresses: true };
  for (const name of namesFor(jobId)) if (await ensure(session, jobId, { name, namespace }, spec)) return name;
  throw new Error(`others have taken every name for its headless service in namespace ${namespace}`);
}

async function ensurePorts(
  session: ClusterSession,
  { jobId, name, ports }: HostedSwarm,
  namespace: string,
): Promise<void> {
  const { client, marks } = session;
  if (ports.length === 0) {
    const found = await client.find(SERVICES, { name, namespace });
    if (found && marks.jobOf(found.metadata) === jobId) await client.delete(SERVICES, found.metadata);
    return;
  }
  const wanted = ports.map(({ port, name = `port-${port}` }) => ({ name, port }));
  const service = await ensure(session, jobId, { name, namespace }, { ports: wanted });
  if (!service) throw new Error("that name belongs to something else");
  const present = service.spec.ports?.map(({ name, port }) => ({ name, port }));
  if (isDeepStrictEqual(present, wanted)) return;
  await client.patch(SERVICES, service.metadata, { spec: { ports: wanted } }).catch((error) => {
    if (!hasStatus(error, 403)) throw error;
    throw new Error(`changing its ports needs the right to patch services, which examples/kubernetes/rbac.yaml grants`);
  });
}

/** Creates or finds a service. Returns undefined if the name belongs to something else. */
function ensure(
  session: ClusterSession,
  jobId: string,
  ref: { name: string; namespace: string },
  spec: Service["spec"],
): Promise<Service | undefined> {
  const labels = session.marks.labels(jobId);
  const draft = { metadata: { ...ref, labels }, spec: { ...spec, selector: labels } };
  const isOurs = (found: Service): boolean => session.marks.jobOf(found.metadata) === jobId;
  return createOrFind(session, SERVICES, draft, isOurs, Date.now() + WRITE_TIMEOUT_MS);
}
