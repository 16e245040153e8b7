import { createParser } from "eventsource-parser";
import { MusterError } from "../model/errors.ts";
import type { ExecRequest, PortRequest } from "../model/exec.ts";
import { jobLifecycle } from "../model/lifecycles/job.ts";
import type { Allowed } from "../model/schemas/allowed.ts";
import type { AuditEntry, AuditQuery } from "../model/schemas/audit.ts";
import type { Channel } from "../model/schemas/channel.ts";
import type { Cluster } from "../model/schemas/cluster.ts";
import type { Dataset, Grant } from "../model/schemas/dataset.ts";
import type { Event } from "../model/schemas/event.ts";
import type { Caller, Job, JobManifest } from "../model/schemas/job.ts";
import type { JobChange, KillRequest } from "../model/schemas/job-change.ts";
import type {
  Approval,
  ApprovalQuery,
  Invitation,
  InviteRequest,
  JoinRequest,
  Link,
  Party,
} from "../model/schemas/link.ts";
import type { Manifest } from "../model/schemas/manifest.ts";
import type { Node } from "../model/schemas/node.ts";
import type { Queue } from "../model/schemas/queue.ts";
import type * as api from "../model/schemas/requests.ts";
import type { Ticket } from "../model/schemas/session.ts";
import type { Swarm } from "../model/schemas/swarm.ts";
import type { Task } from "../model/schemas/task.ts";
import type { NewToken, Token, TokenQuery, TokenRequest } from "../model/schemas/token.ts";
import type { Top, TopQuery } from "../model/schemas/top.ts";
import type { Confirmation, Unconfirmed } from "../model/schemas/unconfirmed.ts";
import type { UsageQuery, UsageReport } from "../model/schemas/usage.ts";
import { backoffMs } from "../runtime/backoff.ts";
import { HttpConnection } from "./connection.ts";
import { execOverWebSocket, forwardOverWebSocket } from "./exec.ts";
import { FilesClient } from "./files.ts";
import { fetchTransport, type Transport } from "./transport.ts";

/** Each kind that can be listed: its objects, and the filters that it takes. */
export interface Kinds {
  jobs: { item: Job; query: api.JobQuery };
  tasks: { item: Task; query: api.TaskQuery };
  swarms: { item: Swarm; query: api.SwarmQuery };
  queues: { item: Queue; query: api.LabelQuery };
  clusters: { item: Cluster; query: api.LabelQuery };
  nodes: { item: Node; query: api.NodeQuery };
  links: { item: Link; query: api.LabelQuery };
  approvals: { item: Approval; query: ApprovalQuery };
  datasets: { item: Dataset; query: api.LabelQuery };
  grants: { item: Grant; query: api.LabelQuery };
  channels: { item: Channel; query: { limit?: number; cursor?: string } };
  events: { item: Event; query: api.EventQuery };
}

export interface ClientOptions {
  readonly url: string;
  readonly token: string;
  /** @internal */
  readonly transport?: Transport;
}

interface Abortable {
  readonly signal?: AbortSignal;
}

const RECONNECT = { firstMs: 100, longestMs: 2000 };
const MOST_RECONNECTS = 30;

/** Muster's HTTP API, typed. Wherever a job is named, an id or a name will do. */
export class MusterClient {
  readonly files: FilesClient;
  readonly #connection: HttpConnection;

  constructor(options: ClientOptions) {
    const { url, token, transport = fetchTransport } = options;
    this.#connection = new HttpConnection(url, token, transport);
    this.files = new FilesClient(this.#connection);
  }

  server({ signal }: Abortable = {}): Promise<api.ServerInfo> {
    return this.#connection.json({ method: "GET", path: ["server"], signal });
  }

  /** Reports the resources that tasks have used within a range of time, by queue and user. */
  usage({ signal, ...query }: Partial<UsageQuery> & Abortable = {}): Promise<UsageReport> {
    return this.#connection.json({ method: "GET", path: ["usage"], query, signal });
  }

  /** Lists what running tasks use just now. */
  top({ signal, ...query }: Partial<TopQuery> & Abortable = {}): Promise<Top> {
    return this.#connection.json({ method: "GET", path: ["top"], query, signal });
  }

  /** Streams the whole database as an SQLite file. */
  backup({ signal }: Abortable = {}): AsyncIterable<Uint8Array> {
    return this.#connection.bytes({ method: "POST", path: ["backup"], signal });
  }

  /** Lists all that a restore holds until an admin confirms it. */
  async unconfirmed(): Promise<Unconfirmed[]> {
    return (await this.#connection.json<api.Page<Unconfirmed>>({ method: "GET", path: ["unconfirmed"] })).items;
  }

  /** Releases the named objects of one kind from a restore's hold, or all of that kind if none is named. */
  async confirm(body: Confirmation): Promise<Unconfirmed[]> {
    return (await this.#connection.json<api.Page<Unconfirmed>>({ method: "POST", path: ["confirm"], body })).items;
  }

  /** Makes a link that opens the console as this caller. It works once, within two minutes. */
  ticket(): Promise<Ticket> {
    return this.#connection.json({ method: "POST", path: ["tickets"], body: { url: this.#connection.url } });
  }

  /** Makes a token that has no more power than this client's, and ends with it. Its secret is given only this once. */
  createToken(body: TokenRequest = {}): Promise<NewToken> {
    return this.#connection.json({ method: "POST", path: ["tokens"], body });
  }

  /** Lists one page of the caller's tokens, or for an admin everyone's. */
  tokens(query: Partial<TokenQuery> = {}): Promise<api.Page<Token>> {
    return this.#connection.json({ method: "GET", path: ["tokens"], query });
  }

  /** Revokes a token and those that were made with it. Returns them all, the named one first. */
  async revokeToken(id: string, { signal }: Abortable = {}): Promise<Token[]> {
    return (await this.#connection.json<api.Page<Token>>({ method: "DELETE", path: ["tokens", id], signal })).items;
  }

  /** Lists one page of the audit trail, newest first. */
  audit(query: Partial<AuditQuery> = {}): Promise<api.Page<AuditEntry>> {
    return this.#connection.json({ method: "GET", path: ["audit"], query });
  }

  /** Makes all of the jobs or none. A call that is repeated with the same key makes nothing new. */
  async submit(
    jobs: readonly JobManifest[],
    options: { idempotencyKey?: string; caller?: Caller; attached?: boolean } = {},
  ): Promise<Job[]> {
    const { idempotencyKey, caller, attached } = options;
    const headers = keyHeader(idempotencyKey);
    const body = { items: jobs, caller };
    const call = { method: "POST", path: ["jobs"], query: { attached }, body, headers } as const;
    return (await this.#connection.json<api.Page<Job>>(call)).items;
  }

  /** Checks the jobs as `submit` does, and says where each would fit now, later or never. It makes nothing. */
  async forecast(jobs: readonly JobManifest[]): Promise<api.Forecast[]> {
    const call = { method: "POST", path: ["jobs"], query: { dryRun: true }, body: { items: jobs } } as const;
    return (await this.#connection.json<api.Page<api.Forecast>>(call)).items;
  }

  /** Says why the job waits, what is ahead of it, and when it should start. */
  explain(job: string): Promise<api.Explanation> {
    return this.#connection.json({ method: "GET", path: ["jobs", job, "explain"] });
  }

  /** Says what the caller can do to a job or a swarm just now. */
  allowed(kind: "jobs" | "swarms", name: string): Promise<Allowed> {
    return this.#connection.json({ method: "GET", path: [kind, name, "actions"] });
  }

  /** Creates or updates by name: all of the manifests or none. */
  async apply(manifests: readonly Manifest[], { caller }: { caller?: Caller } = {}): Promise<api.Applied[]> {
    const body = { items: manifests, caller };
    return (await this.#connection.json<api.Page<api.Applied>>({ method: "POST", path: ["apply"], body })).items;
  }

  get<Kind extends Exclude<keyof Kinds, "events">>(kind: Kind, name: string): Promise<Kinds[Kind]["item"]> {
    return this.#connection.json({ method: "GET", path: [kind, name] });
  }

  /** Lists one page. Jobs and events come newest first, tasks oldest first, and the rest by name. */
  list<Kind extends keyof Kinds>(
    kind: Kind,
    query: Partial<Kinds[Kind]["query"]> = {},
  ): Promise<api.Page<Kinds[Kind]["item"]>> {
    return this.#connection.json({ method: "GET", path: [kind], query });
  }

  /** Yields every match, fetching a page at a time. */
  async *all<Kind extends keyof Kinds>(
    kind: Kind,
    query: Partial<Kinds[Kind]["query"]> = {},
  ): AsyncGenerator<Kinds[Kind]["item"]> {
    let cursor = query.cursor;
    do {
      const page = await this.list(kind, { ...query, cursor });
      yield* page.items;
      cursor = page.next;
    } while (cursor !== undefined);
  }

  delete(
    kind: "jobs" | "swarms" | "queues" | "clusters" | "links" | "datasets" | "grants",
    name: string,
    query: api.DeletionQuery = {},
  ): Promise<api.Deletion> {
    return this.#connection.json({ method: "DELETE", path: [kind, name], query });
  }

  /** Stops a job for good. `force` gives up on tasks that cannot be reached. */
  cancel(job: string, query: { force?: boolean } = {}): Promise<Job> {
    return this.#connection.json({ method: "POST", path: ["jobs", job, "cancel"], query });
  }

  /** Cancels some tasks of an array, running or waiting. `tasks` is a list such as `3`, `1-8,12` or `worker-2`. */
  cancelTasks(job: string, tasks: string): Promise<Job> {
    return this.#connection.json({ method: "POST", path: ["jobs", job, "cancel-tasks"], body: { tasks } });
  }

  /** Changes what has yet to start of a job. Tasks that run keep their resources, and lose none of their time. */
  update(job: string, change: JobChange): Promise<Job> {
    return this.#connection.json({ method: "POST", path: ["jobs", job, "update"], body: change });
  }

  /** Starts no more of the job's tasks until it is released. Those that run go on. */
  hold(job: string): Promise<Job> {
    return this.#connection.json({ method: "POST", path: ["jobs", job, "hold"] });
  }

  release(job: string): Promise<Job> {
    return this.#connection.json({ method: "POST", path: ["jobs", job, "release"] });
  }

  suspend(job: string): Promise<Job> {
    return this.#connection.json({ method: "POST", path: ["jobs", job, "suspend"] });
  }

  resume(job: string): Promise<Job> {
    return this.#connection.json({ method: "POST", path: ["jobs", job, "resume"] });
  }

  /**
   * Answers with the new job, and then the new ones for jobs that were skipped because of it. For a job that has been
   * retried before, it answers with that retry.
   */
  async retry(
    job: string,
    options: { fromScratch?: boolean; change?: JobChange; idempotencyKey?: string } = {},
  ): Promise<Job[]> {
    const { idempotencyKey, change: body, ...query } = options;
    const call = {
      method: "POST",
      path: ["jobs", job, "retry"],
      query,
      body,
      headers: keyHeader(idempotencyKey),
    } as const;
    return (await this.#connection.json<api.Page<Job>>(call)).items;
  }

  /** Stops the task `GROUP-INDEX`, which counts as its failure. `force` gives up on a swarm's unreachable member. */
  kill(job: string, task: string, { attempt, force }: Omit<KillRequest, "task"> = {}): Promise<Job> {
    return this.#connection.json({ method: "POST", path: ["jobs", job, "kill"], body: { task, attempt, force } });
  }

  /** Resizes a swarm, or a group of an elastic job. */
  scale<Kind extends "swarms" | "jobs">(
    kind: Kind,
    name: string,
    replicas: number,
    { group }: { group?: string } = {},
  ): Promise<Kinds[Kind]["item"]> {
    return this.#connection.json({ method: "POST", path: [kind, name, "scale"], body: { replicas, group } });
  }

  /** Runs a command or a shell in a running task, and answers with its exit code. It needs Node. */
  async exec(job: string, request: ExecRequest = {}): Promise<number> {
    const { task, container, attach, signal } = request;
    const call = { method: "GET", path: ["jobs", job, "exec"], query: { task, container, attach }, signal } as const;
    return execOverWebSocket(await this.#connection.upgrade(call), request);
  }

  /** Carries one TCP connection to a port of a running task, until the task closes it. It needs Node. */
  async forwardPort(job: string, request: PortRequest): Promise<void> {
    const { port, task, signal } = request;
    const call = { method: "GET", path: ["jobs", job, "port-forward"], query: { port, task }, signal } as const;
    return forwardOverWebSocket(await this.#connection.upgrade(call), request);
  }

  /** Sets the labels of a node, which is named `NAME` or `CLUSTER/NAME`. Null removes a label. */
  labelNode(node: string, labels: Readonly<Record<string, string | null>>): Promise<Node> {
    return this.#connection.json({ method: "POST", path: ["nodes", node, "label"], body: { labels } });
  }

  /** Keeps new work off a node. Nothing is evicted. */
  drainNode(node: string): Promise<Node> {
    return this.#connection.json({ method: "POST", path: ["nodes", node, "drain"] });
  }

  restoreNode(node: string): Promise<Node> {
    return this.#connection.json({ method: "POST", path: ["nodes", node, "restore"] });
  }

  /** Sends a test message to a notification channel, and throws if it is not delivered. */
  testChannel(channel: string): Promise<Channel> {
    return this.#connection.json({ method: "POST", path: ["channels", channel, "test"] });
  }

  /** Returns this installation's name and key, as other parties know them. */
  party(): Promise<Party> {
    return this.#connection.json({ method: "GET", path: ["party"] });
  }

  /** Invites a party to be a member of this host. The invitation is a secret, and works once. */
  invite(party: string, body: InviteRequest = {}): Promise<Invitation> {
    return this.#connection.json({ method: "POST", path: ["links", party, "invite"], body });
  }

  join(invitation: string, terms: Omit<JoinRequest, "invitation"> = {}): Promise<Link> {
    return this.#connection.json({ method: "POST", path: ["links", "join"], body: { invitation, ...terms } });
  }

  /** Lets a host's job or swarm run here. An approval's id means exactly the spec that it shows. */
  approve(approval: string): Promise<Approval> {
    return this.#connection.json({ method: "POST", path: ["approvals", approval, "approve"] });
  }

  reject(approval: string, body: { reason?: string } = {}): Promise<Approval> {
    return this.#connection.json({ method: "POST", path: ["approvals", approval, "reject"], body });
  }

  /** Resolves once the job has ended, however it ended. */
  async wait(job: string, { signal }: Abortable = {}): Promise<Job> {
    const found = await this.get("jobs", job);
    if (jobLifecycle.isFinal(found.status.state)) return found;
    const { id } = found.metadata;
    for await (const { state } of this.watch({ job: id, kind: "Job", cursor: 0, signal })) {
      if (jobLifecycle.final.some((final) => final === state) || state === undefined) break;
    }
    return this.get("jobs", id);
  }

  /** Yields events as they are stored. It resumes by itself, and throws if the server stays away for about a minute. */
  async *watch({ signal, ...query }: api.WatchQuery & Abortable = {}): AsyncGenerator<Event> {
    let { cursor } = query;
    for (let failures = 1; ; failures++) {
      const events: Event[] = [];
      const parser = createParser({
        onEvent({ id, event, data }) {
          cursor = Number(id);
          if (event !== "cursor") events.push(JSON.parse(data));
        },
      });
      try {
        const call = { method: "GET", path: ["watch"], query: { ...query, cursor }, signal } as const;
        for await (const piece of this.#connection.stream(call)) {
          failures = 1;
          parser.feed(piece);
          yield* events.splice(0);
        }
      } catch (error) {
        if (!(error instanceof MusterError) || error.code !== "Unavailable" || failures > MOST_RECONNECTS) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, backoffMs(RECONNECT, failures)));
    }
  }

  /** Yields the output of a job's tasks. With `follow`, it goes on until the job has ended. */
  async *logs(job: string, { signal, ...query }: api.LogQuery & Abortable = {}): AsyncGenerator<api.LogChunk> {
    const headers = { accept: "application/x-ndjson" };
    let rest = "";
    for await (const piece of this.#connection.stream({
      method: "GET",
      path: ["jobs", job, "logs"],
      query,
      headers,
      signal,
    })) {
      const lines = (rest + piece).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines.filter(Boolean)) {
        const chunk = JSON.parse(line);
        if ("code" in chunk) throw new MusterError(chunk.code, chunk.detail);
        yield { ...chunk, data: fromBase64(chunk.data) };
      }
    }
  }

  /** Tells the server that an attached reader is still there, and how much output need not be kept for it any more. */
  async reportTaken(job: string, { tasks, signal }: api.OutputTaken & Abortable): Promise<void> {
    await this.#connection.json({ method: "POST", path: ["jobs", job, "logs", "taken"], body: { tasks }, signal });
  }
}

function keyHeader(key: string | undefined): Record<string, string> | undefined {
  return key === undefined ? undefined : { "idempotency-key": key };
}

function fromBase64(text: string): Uint8Array {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
