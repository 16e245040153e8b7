import { addressOf, useAddress } from "../../ui/address.ts";

export interface NodeName {
  readonly cluster: string;
  readonly name: string;
}

interface NodeAddress {
  /** The cluster that the page is narrowed to, or "" for all. */
  readonly only: string;
  /** The node whose dialog is open. */
  readonly open: NodeName | undefined;
  /** Returns the address that opens a node over the page as it is. */
  addressOfNode(node: NodeName): string;
  close(): void;
}

/** `cluster` narrows the page, and also says where `node` is. With `show=all` it does only that. */
export function useNodeAddress(): NodeAddress {
  const [params, change] = useAddress();
  const [cluster, name] = [params.get("cluster") ?? "", params.get("node")];
  const only = params.get("show") === "all" ? "" : cluster;
  return {
    only,
    open: cluster && name ? { cluster, name } : undefined,
    addressOfNode: (node) =>
      addressOf("/nodes", {
        ...Object.fromEntries(params),
        cluster: node.cluster,
        node: node.name,
        show: only ? undefined : "all",
      }),
    close: () => change({ cluster: only, node: undefined, show: undefined }, { replace: true }),
  };
}
