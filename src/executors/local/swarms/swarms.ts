import { messageOf } from "../../../model/errors.ts";
import { portVariables } from "../../../model/swarm-names.ts";
import type { ExecutorContext, HostedSwarm, Observation, SwarmSite, TaskLaunch } from "../../contract.ts";
import type { Launch } from "../protocol.ts";
import { type MemberWatch, SwarmFiles } from "./files.ts";
import { MemberPorts } from "./ports.ts";
import { keepProbing, LOOPBACK } from "./probe.ts";
import { Services } from "./services.ts";

interface Member {
  readonly watch: MemberWatch;
  probing?: AbortController;
  isReady?: boolean;
}

/** Gives members what they need to start, and knows which of them are ready. */
export class LocalSwarms {
  readonly #files: SwarmFiles;
  readonly #members = new Map<string, Member>();
  readonly #ports: MemberPorts;
  readonly #services = new Services((jobId, port) => this.#readyPorts(jobId, port));
  #isClosed = false;

  constructor(
    private readonly context: ExecutorContext,
    freePort: () => Promise<number>,
  ) {
    this.#files = new SwarmFiles(context.dataDir);
    this.#ports = new MemberPorts(this.#files, freePort);
  }

  /** Gives a reporter that passes everything on, and adds what probes find. */
  async watch(report: (observation: Observation) => void): Promise<(observation: Observation) => void> {
    for (const watch of await this.#files.watches()) this.#members.set(watch.id, { watch });
    return (observation) => {
      report(observation);
      if (observation.type === "taskEnded") this.retire(observation.taskId);
      if (observation.type !== "taskStarted") return;
      const member = this.#members.get(observation.taskId);
      if (member && !member.probing && !this.#isClosed) this.#probe(member, report);
    };
  }

  async host({ jobId, size, ports }: HostedSwarm): Promise<SwarmSite> {
    const own = await this.#ports.of(jobId, ports, 0, size);
    const [first] = ports;
    const addresses = own.map((each) => (first ? `${LOOPBACK}:${each[first.port]}` : LOOPBACK));
    const problem = await this.#services.set(jobId, ports);
    return { addresses, service: first && !problem ? LOOPBACK : undefined, problem };
  }

  /** Writes what a member needs, and adds the variables that lead to it. */
  async provide({ swarm, member, index }: TaskLaunch, launch: Launch): Promise<Launch> {
    if (!swarm || !member) return launch;
    const { id, jobId, workingDir } = launch;
    const [ports = {}] = await this.#ports.of(jobId, swarm.ports, index, index + 1);
    const env = {
      ...launch.env,
      ...portVariables(swarm.ports, (port) => ports[port] ?? port),
      ...(member.urlFile !== undefined && { MUSTER_SERVER_URL_FILE: member.urlFile }),
      MUSTER_ASSIGNMENT: this.#files.assignmentPath(launch),
    };
    const { ready } = swarm;
    const probe =
      ready && ready.check.type !== "command"
        ? { ...ready, check: { ...ready.check, port: ports[ready.check.port] ?? ready.check.port } }
        : ready;
    // An environment often has secrets in it, so it is kept only where it is needed.
    const watch = { id, jobId, ports, probe, workingDir, env: ready?.check.type === "command" ? env : {} };
    if (!this.#members.has(id)) {
      await this.#files.putMember(watch, member.assignment);
      this.#members.set(id, { watch });
    }
    return { ...launch, env };
  }

  /** Gives no more connections to a member whose task is ending. */
  retire(taskId: string): void {
    const member = this.#members.get(taskId);
    if (!member) return;
    member.probing ??= new AbortController();
    member.probing.abort();
    member.isReady = false;
  }

  forget(taskId: string): void {
    const member = this.#members.get(taskId);
    if (!member) return;
    this.#members.delete(taskId);
    this.#files.removeMember(member.watch).catch((error) => {
      this.context.log.warn({ taskId, cause: messageOf(error) }, "cannot remove a member's files");
    });
  }

  async purge(jobId: string): Promise<void> {
    await this.#services.set(jobId, []);
    for (const [id, { watch }] of this.#members) if (watch.jobId === jobId) this.#members.delete(id);
    this.#ports.forget(jobId);
    await this.#files.remove(jobId);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const id of this.#members.keys()) this.retire(id);
    await this.#services.close();
  }

  #probe(member: Member, report: (observation: Observation) => void): void {
    const { watch } = member;
    member.probing = new AbortController();
    const tell = (isReady: boolean): void => {
      member.isReady = isReady;
      report({ type: "taskReady", taskId: watch.id, isReady });
    };
    if (watch.probe) void keepProbing(watch.probe, watch, member.probing.signal, tell);
    else tell(true);
  }

  #readyPorts(jobId: string, port: number): number[] {
    return [...this.#members.values()].flatMap(({ watch, isReady }) =>
      isReady && watch.jobId === jobId ? (watch.ports[port] ?? []) : [],
    );
  }
}
