import type { ValidManifest } from "../../model/schemas/manifest.ts";
import type { Applied } from "../../model/schemas/requests.ts";
import { mapInSteps, type Steps } from "../../runtime/steps.ts";
import type { StoredJob } from "../../store/records.ts";
import { changedFields } from "../access/index.ts";
import type { Catalog } from "../clusters/index.ts";
import type { LiveSwarm } from "../workloads/swarm/index.ts";

/** What `apply` did about one manifest. */
export interface Outcome {
  readonly manifest: ValidManifest;
  readonly result: Applied["result"];
  readonly job?: StoredJob;
  readonly swarm?: LiveSwarm;
}

/** Describes what `apply` changed, for the audit trail. */
export function* describeApplied(
  outcomes: readonly Outcome[],
  before: Catalog,
  after: Catalog,
): Steps<{ objects: string[]; detail: string }> {
  const changed = outcomes.filter(({ result }) => result !== "unchanged");
  const changes = yield* mapInSteps(changed, ({ manifest: { kind, metadata }, result, job }) => {
    const title = `${kind}/${job?.record.id ?? metadata.name}`;
    const records = kind === "Queue" ? "queues" : kind === "Cluster" ? "clusters" : undefined;
    const [was, is] = [before, after].map((catalog) => records && catalog[records].get(metadata.name)?.spec);
    const fields = was && is ? changedFields(was, is) : [];
    return { title, words: `${result} ${title}${fields.length > 0 ? ` (${fields.join(", ")})` : ""}` };
  });
  return { objects: changes.map(({ title }) => title), detail: changes.map(({ words }) => words).join("; ") };
}
