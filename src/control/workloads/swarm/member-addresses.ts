import type { HostedSwarm, Port } from "../../../executors/contract.ts";
import { messageOf } from "../../../model/errors.ts";
import { Controller } from "../../../runtime/controller.ts";
import { SITES } from "../../../store/swarms.ts";
import type { Kernel } from "../../kernel/index.ts";
import type { LiveSwarm } from "./live-swarm.ts";

const RETRY = { firstMs: 500, longestMs: 30_000 };

/** Has each swarm's cluster give its members addresses, and keep its service. */
export class MemberAddresses {
  readonly #controller: Controller<LiveSwarm>;
  #isStopped = false;

  constructor({ clock, log }: Pick<Kernel, "clock" | "log">) {
    this.#controller = new Controller({
      clock,
      backoff: RETRY,
      workers: 8,
      reconcile: (swarm) => this.#host(swarm),
      onError: ({ name }, error) => log.warn({ swarm: name, cause: messageOf(error) }, "cannot host a swarm"),
    });
  }

  /** Asks the cluster whenever the swarm or the connection has changed. Returns whether all members have addresses. */
  ensure(swarm: LiveSwarm): boolean {
    const executor = swarm.job.cluster?.executor;
    if (!executor) return false;
    const key = JSON.stringify(requestOf(swarm));
    if (swarm.hosting?.executor !== executor || swarm.hosting.key !== key) {
      swarm.hosting = { executor, key };
      swarm.committer.afterCommit(() => this.#controller.add(swarm));
    }
    return swarm.hosting.isDone ?? false;
  }

  stop(): void {
    this.#isStopped = true;
    this.#controller.stop();
  }

  async #host(swarm: LiveSwarm): Promise<void> {
    const { hosting, id, job } = swarm;
    const { cluster = "" } = job.record;
    if (!hosting || swarm.isBeingDeleted || job.cluster?.executor !== hosting.executor) return;
    swarm.isBeingHosted = true;
    try {
      if (!hosting.executor.hostSwarm) throw new Error("its executor has no hostSwarm");
      const { addresses, service, problem } = await hosting.executor.hostSwarm(requestOf(swarm));
      if (this.#isStopped || swarm.hosting !== hosting) return;
      Object.assign(hosting, { isDone: true, problem });
      const site = { id, cluster, addresses, service };
      swarm.site = site;
      swarm.collections.set(SITES, id, site);
      if (problem !== undefined) throw new Error(problem);
    } catch (error) {
      hosting.problem = messageOf(error);
      throw error;
    } finally {
      swarm.isBeingHosted = false;
      if (!this.#isStopped) job.touch();
    }
  }
}

function requestOf(swarm: LiveSwarm): HostedSwarm {
  const { id: jobId, name, job, members, record } = swarm;
  // Until a rollout is over, the service also has the ports of the members that it has yet to reach.
  const inUse = new Set([record.template, ...members.flatMap(({ task }) => task?.group ?? [])]);
  const ports: Port[] = [];
  for (const each of [...inUse].flatMap((at) => swarm.template(at).ports ?? [])) {
    if (ports.some(({ port }) => port === each.port)) continue;
    ports.push(ports.some(({ name }) => name === each.name) ? { port: each.port } : each);
  }
  return { jobId, name, namespace: job.definition.namespace, size: members.length, ports };
}
