// The topology domain that a job's pods are kept in, in the words of Kueue, KAI and Kubernetes.
import type { Path } from "../../model/errors.ts";
import { qualifiedName } from "../../model/schemas/fields.ts";
import type { Topology } from "../../model/schemas/job.ts";
import { faultAt } from "../foreign/field.ts";
import { listAt, valueAt } from "../tree.ts";
import type { Marked } from "./values.ts";

export const PODSET_GROUP = "kueue.x-k8s.io/podset-group-name";
const ONE_LEVEL = "Muster keeps a job in a topology of one level";

const MARKS = [
  ["kueue.x-k8s.io/podset-required-topology", true],
  ["kai.scheduler/topology-required-placement", true],
  ["kueue.x-k8s.io/podset-preferred-topology", false],
  ["kai.scheduler/topology-preferred-placement", false],
] as const;

export interface NamedTopology {
  readonly topology: Topology;
  /** Where it is named. */
  readonly path: Path;
}

export function topologyOn({ annotations }: Marked, at: Path): NamedTopology | undefined {
  let found: NamedTopology | undefined;
  for (const [mark, required] of MARKS) {
    const written = annotations?.[mark];
    if (written === undefined) continue;
    const path = [...at, "annotations", mark];
    if (found && found.topology.key !== written) throw faultAt(path, ONE_LEVEL);
    found ??= named(written, required, path);
  }
  return found;
}

/** Reads the `schedulingConstraints` of Kubernetes' PodGroup, or of the batch Job that makes one. */
export function topologyConstrained(object: unknown, at: Path): NamedTopology | undefined {
  const path = [...at, "schedulingConstraints", "topology"];
  const [first, second] = listAt(object, path);
  if (second !== undefined) throw faultAt(path, ONE_LEVEL);
  return first === undefined ? undefined : named(valueAt(first, ["key"]), true, path);
}

function named(written: unknown, required: boolean, path: Path): NamedTopology {
  const { data: key } = qualifiedName.safeParse(written);
  if (key === undefined) throw faultAt(path, "must name a label of nodes, such as topology.kubernetes.io/zone");
  return { topology: { key, required }, path };
}
