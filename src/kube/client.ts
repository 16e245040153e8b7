import { StringDecoder } from "node:string_decoder";
import { setImmediate } from "node:timers/promises";
import type { KubeCredentials } from "./credentials/credentials.ts";
import { errorFromStatus, hasStatus, localError } from "./errors.ts";
import { EXEC_PROTOCOL, execOverWebSocket, type PodExecOptions } from "./exec.ts";
import { collectionPath, type Kind, objectPath, PODS, writablePath } from "./objects/kinds.ts";
import type { Draft, ExactRef, KubeObject, KubeStatus, List, Ref, Strings, WatchEvent } from "./objects/meta.ts";
import { forwardOverWebSocket, PORT_FORWARD_PROTOCOL, type PortForwardOptions } from "./port-forward.ts";
import {
  type CallOptions,
  type KubeRequest,
  KubeTransport,
  type StreamOptions,
  type TransportOptions,
} from "./transport/transport.ts";

/** Selects objects of one kind. Without a namespace, it selects in every namespace. */
export interface Selection {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

export interface ListOptions extends Selection, Omit<CallOptions, "background"> {
  /** The most objects in one page. By default a page has as many as make about 2 MB. */
  readonly pageSize?: number;
}

export interface WatchOptions extends Selection, StreamOptions {
  /** Changes after this version are reported. */
  readonly resourceVersion: string;
  /** When the server should end the watch. */
  readonly timeoutSeconds?: number;
}

export interface CreateOptions extends CallOptions {
  /** Runs admission and returns the result, but stores nothing. */
  readonly dryRun?: boolean;
  /** Refuses a field that the server does not know, instead of dropping it. */
  readonly strict?: boolean;
}

export interface PatchOptions extends CallOptions {
  /** A merge patch (the default) replaces a list. A strategic one, for built-in kinds, merges it by key. */
  readonly type?: "merge" | "strategic";
  /** The subresource to patch, such as "status". */
  readonly subresource?: string;
}

export interface DeleteOptions extends CallOptions {
  readonly gracePeriodSeconds?: number;
  readonly propagationPolicy?: "Background" | "Foreground" | "Orphan";
}

export interface PodLogOptions extends StreamOptions {
  readonly container?: string;
  readonly follow?: boolean;
  readonly previous?: boolean;
  readonly timestamps?: boolean;
  readonly tailLines?: number;
  readonly limitBytes?: number;
  readonly sinceTime?: string;
  /** The kubelet counts these back from its own clock. */
  readonly sinceSeconds?: number;
}

const FIRST_PAGE_SIZE = 500;
const LARGEST_PAGE_SIZE = 2000;
const PAGE_BYTES = 2 << 20;
/** The list of a built-in kind begins with the token for its next page. That of a custom kind ends with it. */
const LEADING_TOKEN = /^\{[^{]*"metadata":\{[^{}]*"continue":"([\w-]+)"/;
/**
 * Nothing reads these, and they are half of an object's text. Quotes within a string are escaped, so this matches only
 * the whole field. One with a bracket in a key is not matched, and is merely parsed.
 */
const MANAGED_FIELDS = /,"managedFields":\[[^[\]]*\](?=\},"spec":)/g;
const PATCH_TYPES = { merge: "application/merge-patch+json", strategic: "application/strategic-merge-patch+json" };

/** The Kubernetes API of one cluster. It connects when first used, fails with KubeError, and must be closed. */
export class KubeClient {
  readonly #transport: KubeTransport;

  constructor(credentials: KubeCredentials, options: TransportOptions = {}) {
    this.#transport = new KubeTransport(credentials, options);
  }

  /** Sends any request whose answer is JSON, such as discovery or an access review. */
  async request<T>(request: KubeRequest, options: CallOptions = {}): Promise<T> {
    return parse(await this.#transport.send("request", request, options));
  }

  /** Sends any request whose answer is not JSON or is not needed. */
  requestText(request: KubeRequest, options: CallOptions = {}): Promise<string> {
    return this.#transport.send("request", request, options);
  }

  /**
   * Streams an answer that the API server gets from elsewhere, as from a kubelet or the metrics API. That may be slow or
   * large, so it takes no other request's turn or connection.
   */
  relayed(request: KubeRequest, options: StreamOptions = {}): AsyncGenerator<Buffer, void> {
    return this.#transport.stream("relayed", request, options);
  }

  async get<T extends KubeObject>(kind: Kind<T>, ref: Ref, options?: CallOptions): Promise<T> {
    return this.request({ method: "GET", path: objectPath(kind, ref) }, options);
  }

  /** Returns undefined if there is no such object, or if the ref has a UID and the name now belongs to another. */
  async find<T extends KubeObject>(kind: Kind<T>, ref: Ref, options?: CallOptions): Promise<T | undefined> {
    try {
      const found = await this.get(kind, ref, options);
      return ref.uid === undefined || ref.uid === found.metadata.uid ? found : undefined;
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list<T extends KubeObject>(kind: Kind<T>, options?: ListOptions): Promise<T[]> {
    const pages: T[][] = [];
    for await (const page of this.pages(kind, options)) pages.push(page.items);
    return pages.flat();
  }

  /**
   * Lists one consistent snapshot, a page at a time. Lists use the watches' connections, so never wait behind writes.
   */
  async *pages<T extends KubeObject>(kind: Kind<T>, options: ListOptions = {}): AsyncGenerator<List<T>, void> {
    const { namespace, labelSelector, fieldSelector, pageSize } = options;
    const path = collectionPath(kind, namespace);
    let limit = pageSize ?? FIRST_PAGE_SIZE;
    const ask = (token?: string): Promise<string> => {
      const query = { labelSelector, fieldSelector, limit, continue: token };
      const answer = this.#transport.send("watch", { method: "GET", path, query }, options);
      // The reader may stop before it comes to this page.
      answer.catch(() => {});
      return answer;
    };
    for (let next: Promise<string> | undefined = ask(); next; ) {
      const text: string = await next;
      limit = pageSize ?? Math.min(Math.ceil((limit * PAGE_BYTES) / text.length), LARGEST_PAGE_SIZE);
      // The server needs longer to write a page than this needs to read one, so the two are done side by side.
      const token = LEADING_TOKEN.exec(text)?.[1];
      next = token === undefined ? undefined : ask(token);
      if (next) await setImmediate();
      const { metadata, items } = parse<Partial<List<T>>>(text.replace(MANAGED_FIELDS, ""));
      if (!metadata) throw localError("BadResponse", `the answer to GET ${path} is not a list`);
      if (metadata.continue) next ??= ask(metadata.continue);
      yield { metadata, items: items ?? [] };
    }
  }

  /** Yields the events of one watch, until the server ends it. An Informer keeps a watch going. */
  async *watch<T extends KubeObject>(kind: Kind<T>, options: WatchOptions): AsyncGenerator<WatchEvent<T>, void> {
    const { namespace, labelSelector, fieldSelector, resourceVersion, timeoutSeconds } = options;
    const query = {
      watch: true,
      allowWatchBookmarks: true,
      labelSelector,
      fieldSelector,
      resourceVersion,
      timeoutSeconds,
    };
    const request = { method: "GET", path: collectionPath(kind, namespace), query } as const;
    const decoder = new StringDecoder();
    let unfinished = "";
    for await (const chunk of this.#transport.stream("watch", request, options)) {
      const lines = decoder.write(chunk).split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) {
        if (line === "") continue;
        const event = parse<WatchEvent<T> | { type: "ERROR"; object: KubeStatus }>(line.replace(MANAGED_FIELDS, ""));
        if (event.type === "ERROR") throw errorFromStatus(event.object);
        yield event;
      }
    }
  }

  /** Returns the object as admitted, which may differ from the draft. */
  async create<T extends KubeObject>(kind: Kind<T>, draft: Draft<NoInfer<T>>, options: CreateOptions = {}): Promise<T> {
    const path = writablePath(kind, draft.metadata.namespace);
    const body = { ...draft, apiVersion: kind.apiVersion, kind: kind.kind };
    const query = {
      dryRun: options.dryRun ? "All" : undefined,
      fieldValidation: options.strict ? "Strict" : undefined,
    };
    return this.request({ method: "POST", path, query, body }, options);
  }

  /** If the ref has a UID and the name now belongs to another object, the patch fails with 409 or 422. */
  async patch<T extends KubeObject>(
    kind: Kind<T>,
    ref: Ref,
    patch: { readonly metadata?: object; readonly [field: string]: unknown },
    options: PatchOptions = {},
  ): Promise<T> {
    const path = objectPath(kind, ref, options.subresource);
    const body = ref.uid === undefined ? patch : { ...patch, metadata: { ...patch.metadata, uid: ref.uid } };
    return this.request({ method: "PATCH", path, body, contentType: PATCH_TYPES[options.type ?? "merge"] }, options);
  }

  /** Returns false if the object was gone already. Another object that has taken its name is left alone. */
  async delete(kind: Kind<KubeObject>, ref: ExactRef, options: DeleteOptions = {}): Promise<boolean> {
    const request = { method: "DELETE", path: objectPath(kind, ref), body: deleteBody(options, ref) } as const;
    return this.#remove(kind, ref, request, options);
  }

  async deleteCollection(
    kind: Kind<KubeObject>,
    { namespace, labelSelector, fieldSelector }: Selection,
    options: DeleteOptions = {},
  ): Promise<void> {
    if (!labelSelector?.trim() && !fieldSelector?.trim()) {
      throw localError("BadRequest", `deleting ${kind.plural} needs a label or field selector`);
    }
    const path = writablePath(kind, namespace);
    const query = { labelSelector, fieldSelector };
    await this.requestText({ method: "DELETE", path, query, body: deleteBody(options) }, options);
  }

  /** Binds and annotates a pod. It fails with 409 if the pod is bound already, is being deleted or was replaced. */
  async bind(
    pod: ExactRef,
    node: string,
    options: CallOptions & { readonly annotations?: Strings } = {},
  ): Promise<void> {
    const metadata = { name: pod.name, uid: pod.uid, annotations: options.annotations };
    const body = { apiVersion: "v1", kind: "Binding", metadata, target: { kind: "Node", name: node } };
    await this.requestText({ method: "POST", path: objectPath(PODS, pod, "binding"), body }, options);
  }

  /** Like `delete`, but fails with 429 and the cause DisruptionBudget while a budget protects the pod. */
  async evict(pod: ExactRef, options: DeleteOptions = {}): Promise<boolean> {
    const deleteOptions = deleteBody(options, pod);
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: pod.name }, deleteOptions };
    return this.#remove(PODS, pod, { method: "POST", path: objectPath(PODS, pod, "eviction"), body }, options);
  }

  /** Streams a container's log. Leaving the loop ends the stream; if the stream is cut off, the loop throws. */
  async *logs(pod: Ref, options: PodLogOptions = {}): AsyncGenerator<Buffer, void> {
    const { container, follow, previous, timestamps, tailLines, limitBytes, sinceTime, sinceSeconds } = options;
    const query = { container, follow, previous, timestamps, tailLines, limitBytes, sinceTime, sinceSeconds };
    yield* this.#transport.stream("log", { method: "GET", path: objectPath(PODS, pod, "log"), query }, options);
  }

  /** Runs a command in a container, and answers with its exit code. */
  async exec(pod: Ref, options: PodExecOptions): Promise<number> {
    const { command, container, terminal, signal } = options;
    const query = { command, container, stdin: true, stdout: true, stderr: !terminal, tty: terminal !== undefined };
    const request = { method: "GET", path: objectPath(PODS, pod, "exec"), query } as const;
    return this.#transport.withWebSocket(request, EXEC_PROTOCOL, { signal }, (wire) =>
      execOverWebSocket(wire, options),
    );
  }

  /** Carries one TCP connection to a port of a pod. */
  async forwardPort(pod: Ref, options: PortForwardOptions): Promise<void> {
    const request = {
      method: "GET",
      path: objectPath(PODS, pod, "portforward"),
      query: { ports: options.port },
    } as const;
    return this.#transport.withWebSocket(request, PORT_FORWARD_PROTOCOL, { signal: options.signal }, (wire) =>
      forwardOverWebSocket(wire, options),
    );
  }

  /** Drops every connection. Requests in flight, and any later ones, fail as Cancelled. */
  close(): void {
    this.#transport.close();
  }

  async #remove(kind: Kind<KubeObject>, ref: ExactRef, request: KubeRequest, options: CallOptions): Promise<boolean> {
    try {
      await this.requestText(request, options);
      return true;
    } catch (error) {
      if (hasStatus(error, 404)) return false;
      // A conflict usually means that the UID differs, but not always.
      if (hasStatus(error, 409) && !(await this.find(kind, ref, options))) return false;
      throw error;
    }
  }
}

function deleteBody({ gracePeriodSeconds, propagationPolicy }: DeleteOptions, ref?: ExactRef): object {
  const preconditions = ref && { uid: ref.uid };
  return { apiVersion: "v1", kind: "DeleteOptions", gracePeriodSeconds, propagationPolicy, preconditions };
}

/** The error never quotes the text, which could be a Secret. */
function parse<T>(text: string): T {
  try {
    const value = JSON.parse(text);
    if (typeof value === "object" && value !== null) return value;
  } catch {
    // Text that is not JSON gets the error below.
  }
  throw localError("BadResponse", "the answer is not a JSON object; check that the address is that of an API server");
}
