import { errorAt } from "../../model/errors.ts";
import type { ValidJob } from "../../model/schemas/job.ts";
import type { ValidSwarm } from "../../model/schemas/swarm.ts";
import { quote } from "../../model/wording.ts";
import type { StoredJob } from "../../store/records.ts";
import type { JobLookup } from "../jobs/index.ts";
import type { Predecessors } from "../planning/index.ts";
import type { Declaration } from "./reconciler.ts";

/** Names in `after` and `inputs` mean objects in the same namespace, and never an older job whose object is gone. */
export async function predecessorsOf(
  lookup: JobLookup,
  { object, manifest, sibling }: Declaration<ValidJob | ValidSwarm>,
): Promise<Predecessors> {
  const found = new Map<string, StoredJob>();
  for (const [at, { job: name, condition }] of (manifest.spec.after ?? []).entries()) {
    const asJob = condition === "ready" ? undefined : sibling(name, "jobs.muster.dev");
    const made = asJob ?? sibling(name, "swarms.muster.dev");
    const job = made && (await lookup.byId(made.target));
    if (!job) {
      const why = `no ${condition === "ready" ? "Swarm" : "Job"} of that name in ${object.namespace} has been admitted`;
      throw errorAt("UnknownDependency", ["spec", "after", at], `cannot wait for ${quote(name)}: ${why}`);
    }
    found.set(name, job);
  }
  for (const { job: name } of ("inputs" in manifest.spec && manifest.spec.inputs) || []) {
    const made = sibling(name, "jobs.muster.dev");
    const job = made && (await lookup.byId(made.target));
    if (job) found.set(name, job);
  }
  return found;
}
