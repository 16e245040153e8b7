import type { LeaderReadings } from "../api/metrics/gauges.ts";
import { createMetricsServer } from "../api/metrics/routes.ts";
import type { Replicas } from "../api/replicas/replicas.ts";
import type { Control } from "../control/index.ts";
import type { Federation } from "../federation/federation.ts";
import type { Closers } from "./closers.ts";
import type { ServerContext } from "./context.ts";
import { listenOn, urlOf } from "./listening.ts";

export async function leaderReadingsOf(
  control: Control,
  federation: Federation,
  replicas?: Replicas,
): Promise<LeaderReadings> {
  await replicas?.confirmLead();
  const links = federation.linkStates.map(({ party, state }) => ({ party, isUp: state === "Synced" }));
  return {
    ...(await control.insights.readings()),
    links,
    channels: control.notifications.channels({ isAdmin: false }),
  };
}

export async function openMetricsPort({ metricsListen, metrics, log }: ServerContext, closers: Closers): Promise<void> {
  if (!metricsListen) return;
  const server = createMetricsServer(metrics);
  const address = await listenOn(server, metricsListen);
  closers.add(() => server.close().closeAllConnections());
  log.info({ url: `${urlOf(address)}/metrics` }, "serving metrics to anyone");
}
