import type { CSSProperties, ReactNode } from "react";
import type { DomainPath, NodeSchedule, NodeTally } from "../../../src/model/schemas/insights.ts";
import type { TopologyLevel } from "../../../src/model/topology.ts";
import { count, counted } from "../../ui/amounts.ts";
import { allGpus, showGpus } from "./gpu-counts.ts";

interface DomainsProps {
  levels: readonly TopologyLevel[];
  nodes: readonly NodeSchedule[];
  domains: NodeTally["domains"];
  /** The domain that all of these nodes are in. */
  within?: DomainPath;
  /** Draws the nodes of a domain of the narrowest level, or of a cluster that has no levels. */
  children: (nodes: readonly NodeSchedule[]) => ReactNode;
}

/** Groups nodes by the levels of their cluster's topology, each inside the one before. */
export function Domains({ within = [], ...props }: DomainsProps): ReactNode {
  const { levels, nodes, domains, children } = props;
  const level = levels[within.length];
  const inside = domains.filter(({ path }) => path.length === within.length + 1 && isWithin(path, within));
  if (!level || inside.length === 0) return children(nodes);
  const isNarrowest = within.length === levels.length - 1;
  const groups = inside.map(({ path, gpus, nodes: all }) => {
    const own = nodes.filter(({ domain }) => isWithin(domain, path));
    const name = nameOf(level, path.at(-1) ?? null);
    const size = counted(all, "node");
    return (
      // biome-ignore lint/a11y/useSemanticElements: a fieldset is for the fields of a form
      <div
        key={name}
        role="group"
        aria-label={name}
        className="domain"
        style={{ "--nodes": own.length } as CSSProperties}
      >
        <p>
          <b>{name}</b>
          <span className="muted">{own.length < all ? `${count(own.length)} of ${size} on this page` : size}</span>
          {allGpus(gpus) > 0 && <span className="push">GPUs: {showGpus(gpus)}</span>}
        </p>
        <Domains {...props} nodes={own} within={path} />
      </div>
    );
  });
  return <div className={isNarrowest ? "domains narrowest" : "domains"}>{groups}</div>;
}

function nameOf({ name }: TopologyLevel, value: string | null): string {
  if (value === null) return `no ${name}`;
  return value.startsWith(name) ? value : `${name} ${value}`;
}

function isWithin(path: DomainPath, wider: DomainPath): boolean {
  return wider.every((value, at) => path[at] === value);
}
