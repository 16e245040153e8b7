import { EventEmitter, once } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { hasStatus, type InformerOptions, type KubeNode, NODES } from "../../../kube/index.ts";
import { MusterError } from "../../../model/errors.ts";
import type { NodeChange } from "../../contract.ts";
import type { PodNode } from "../../pods.ts";
import { describeNode, withAttachments } from "../needs/index.ts";
import type { Attachments } from "../needs/node.ts";
import { WRITE_TIMEOUT_MS } from "../requests.ts";
import type { ClusterSession } from "../session.ts";

interface NodeView {
  readonly node: PodNode;
  readonly isCordoned: boolean;
}

/** Reports nodes, and changes them. */
export class NodeCache {
  readonly #views = new Map<string, NodeView>();
  readonly #reported = new Map<string, PodNode>();
  readonly #changes = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly session: ClusterSession,
    private readonly attachmentsOf: (node: PodNode) => Attachments,
  ) {}

  readonly handlers: Omit<InformerOptions<KubeNode, NodeView>, "logger"> = {
    project: (node) => ({
      node: describeNode(node, this.session.options),
      isCordoned: node.spec?.unschedulable ?? false,
    }),
    created: (view) => this.#put(view),
    updated: (view) => this.#put(view),
    deleted: ({ node: { name } }) => {
      this.#views.delete(name);
      this.#reported.delete(name);
      this.session.report({ type: "nodeGone", name });
    },
  };

  get(name: string): PodNode | undefined {
    return this.#views.get(name)?.node;
  }

  /** Reports nodes anew, after a change to what other objects say of them. */
  refresh(names: Iterable<string> | "all"): void {
    for (const name of names === "all" ? this.#views.keys() : names) {
      const bare = this.get(name);
      const node = bare && withAttachments(bare, this.attachmentsOf(bare), this.session.options);
      if (!node || isDeepStrictEqual(node, this.#reported.get(name))) continue;
      this.#reported.set(name, node);
      this.session.report({ type: "node", node });
    }
  }

  async change(name: string, { labels, drained }: NodeChange): Promise<void> {
    try {
      await this.session.client.patch(NODES, { name }, { metadata: { labels }, spec: { unschedulable: drained } });
    } catch (error) {
      if (hasStatus(error, 404)) throw new MusterError("NotFound", error.message);
      throw hasStatus(error, 400, 422) ? new MusterError("Invalid", error.message) : error;
    }
    const shows = (view: NodeView | undefined): boolean =>
      view !== undefined &&
      view.isCordoned === (drained ?? view.isCordoned) &&
      Object.entries(labels ?? {}).every(([key, value]) => (view.node.labels?.[key] ?? null) === value);
    const signal = AbortSignal.timeout(WRITE_TIMEOUT_MS);
    while (!shows(this.#views.get(name))) {
      await once(this.#changes, "change", { signal }).catch(() => {
        throw new MusterError("Unavailable", `node ${name} was changed, but the cluster does not show the change`);
      });
    }
  }

  #put(view: NodeView): void {
    const { node } = view;
    const before = this.#views.get(node.name);
    this.#views.set(node.name, view);
    // Most changes are heartbeats.
    if (!isDeepStrictEqual(node, before?.node)) this.refresh([node.name]);
    this.#changes.emit("change");
  }
}
