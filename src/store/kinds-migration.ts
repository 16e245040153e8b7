import { BulkWrite } from "./bulk-write.ts";
import type { Database } from "./tables.ts";

const PAGE = 1000;
const DEFINITIONS = new BulkWrite("job_definitions", ["job"], ["body"]);

/** Gives each job the kind that earlier formats left to be told from its other fields. */
export async function stateKinds(db: Database): Promise<void> {
  const all = db.selectFrom("job_definitions").select(["job", "body"]).orderBy("job").limit(PAGE);
  for (let cursor: string | undefined = ""; cursor !== undefined; ) {
    const page: { job: string; body: string }[] = await all.where("job", ">", cursor).execute();
    const rows = page.map(({ job, body }) => {
      const definition = JSON.parse(body);
      return { job, body: JSON.stringify({ ...kindOf(definition), ...definition }) };
    });
    for (const query of DEFINITIONS.queries(db, rows)) await db.executeQuery(query);
    cursor = page[PAGE - 1]?.job;
  }
  await updateObservedJobs(db);
}

function kindOf({ spec, source, swarm, joint, part }: Record<string, { object?: object } | undefined>): object {
  if (swarm) return { kind: "swarm", requires: "swarms" };
  return { kind: joint ? "joint" : part ? "part" : spec?.object ? "object" : source ? "pods" : "batch" };
}

/** Only a job that has not ended still counts its pods. */
async function updateObservedJobs(db: Database): Promise<void> {
  const live = await db
    .selectFrom("jobs")
    .innerJoin("job_definitions", "job_definitions.job", "jobs.id")
    .select(["jobs.id", "jobs.body", "job_definitions.body as definition"])
    .where("state", "not in", ["Completed", "Failed", "Killed", "Rejected", "Skipped"])
    .where("job_definitions.body", "like", '%"source":%')
    .execute();
  for (const { id, body, definition } of live) {
    const { source, spec } = JSON.parse(definition);
    const { room, ...record } = JSON.parse(body);
    // Format 1 knew of one gang, and had only the sum of its pods that had succeeded.
    const succeeded = source && spec.gang !== "none" && record.ended.Completed;
    const tallies = record.tallies ?? (succeeded ? [{ owner: source.ownerId, succeeded }] : undefined);
    const updated = JSON.stringify({ ...record, placeholder: room, tallies });
    await db.updateTable("jobs").set({ body: updated }).where("id", "=", id).execute();
  }
}
