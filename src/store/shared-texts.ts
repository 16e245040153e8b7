// Many jobs may have the same long variable, as all from Slurm's commands have their nodes' program. Such a text is
// stored once and kept in memory once, and a stored definition has only its digest.

import type { CompiledQuery } from "kysely";
import { digestOf } from "../runtime/digest.ts";
import { BulkWrite } from "./bulk-write.ts";
import { rowsOf, type Source } from "./pace.ts";
import type { JobDefinition } from "./records.ts";
import { batches, type Database } from "./tables.ts";

const SHORTEST = 1024;
const TEXTS_TO_A_QUERY = 64;
const MOST_RECENT_CHARACTERS = 8 << 20;

interface SharedText {
  readonly digest: string;
  readonly text: string;
}

/** In a stored definition, a variable's value may also be a digest. */
type Variables = Record<string, unknown>;

const TEXTS = new BulkWrite("texts", ["digest"], ["digest"]);
const USES = new BulkWrite("job_texts", ["job", "digest"], []);

/** The texts that were last written or read. They are known by their content, so any database may use them. */
class RecentTexts {
  readonly #byDigest = new Map<string, SharedText>();
  readonly #byText = new Map<string, SharedText>();
  #characters = 0;

  get(digest: string): string | undefined {
    return this.#byDigest.get(digest)?.text;
  }

  share(text: string, digest?: string): SharedText {
    const known = this.#byText.get(text);
    if (known) return known;
    this.#characters += text.length;
    if (this.#characters > MOST_RECENT_CHARACTERS) this.#startOver(text.length);
    const shared = { digest: digest ?? digestOf(text), text };
    this.#byDigest.set(shared.digest, shared);
    this.#byText.set(text, shared);
    return shared;
  }

  #startOver(characters: number): void {
    this.#byDigest.clear();
    this.#byText.clear();
    this.#characters = characters;
  }
}

const recent = new RecentTexts();

export async function addSharedTexts(db: Database): Promise<void> {
  await db.schema
    .createTable("texts")
    .addColumn("digest", "text", (column) => column.notNull().primaryKey())
    .addColumn("body", "text", (column) => column.notNull())
    .execute();
  await db.schema
    .createTable("job_texts")
    .addColumn("job", "text", (column) => column.notNull())
    .addColumn("digest", "text", (column) => column.notNull())
    .addPrimaryKeyConstraint("job_texts_key", ["job", "digest"])
    .execute();
  await db.schema.createIndex("job_texts_by_digest").on("job_texts").columns(["digest", "job"]).execute();
}

/** Gathers the long texts of the definitions that one commit writes. */
export class TextWrites {
  readonly #digestsByJob = new Map<string, Set<string>>();
  readonly #texts = new Map<string, string>();

  /** Returns the definition as it is stored. The one given gets the shared copy of each of its long texts. */
  detach(job: string, definition: JobDefinition): JobDefinition {
    const { spec } = definition;
    if (!spec.groups.some(({ env }) => env)) return definition;
    const digests = new Set<string>();
    this.#digestsByJob.set(job, digests);
    const detached = (env: Variables): Variables => {
      const stored = { ...env };
      for (const [name, value] of Object.entries(env)) {
        if (typeof value !== "string" || value.length < SHORTEST) continue;
        const { digest, text } = recent.share(value);
        env[name] = text;
        stored[name] = { digest };
        digests.add(digest);
        this.#texts.set(digest, text);
      }
      return stored;
    };
    const groups = spec.groups.map((group) => (group.env ? { ...group, env: detached(group.env) } : group));
    return digests.size > 0 ? ({ ...definition, spec: { ...spec, groups } } as JobDefinition) : definition;
  }

  queries(db: Database): CompiledQuery[] {
    const texts = [...this.#texts].map(([digest, text]) => ({ digest, body: JSON.stringify(text) }));
    const uses = [...this.#digestsByJob].flatMap(([job, digests]) => [...digests].map((digest) => ({ job, digest })));
    return [
      // A changed definition may no longer have the texts that it had.
      ...[...batches([...this.#digestsByJob.keys()])].flatMap((jobs) => releaseTexts(db, jobs)),
      ...TEXTS.queries(db, texts),
      ...USES.queries(db, uses),
    ];
  }
}

/** Deletes the texts that only these jobs have. */
export function releaseTexts(db: Database, jobs: readonly string[]): CompiledQuery[] {
  const uses = db.selectFrom("job_texts").select("digest");
  const ofJobs = db.deleteFrom("texts").where("digest", "in", uses.where("job", "in", jobs));
  const unused = ofJobs.where((is) => {
    const ofText = is.selectFrom("job_texts").select("job").whereRef("job_texts.digest", "=", "texts.digest");
    // PostgreSQL would make NOT EXISTS a join, which reads every use of a text that thousands of jobs have.
    return is(ofText.where("job", "not in", jobs).limit(1), "is", null);
  });
  return [unused.compile(), db.deleteFrom("job_texts").where("job", "in", jobs).compile()];
}

export function hasSharedTexts(stored: JobDefinition): boolean {
  return digestsIn(stored).length > 0;
}

/** Puts the texts back into stored definitions. Returns false if a job has been deleted or changed since it was read. */
export async function attachTexts(source: Source, stored: readonly JobDefinition[]): Promise<boolean> {
  const wanted = stored.flatMap(digestsIn);
  const texts = new Map(wanted.map(([, , digest]) => [digest, recent.get(digest)]));
  const missing = [...texts.keys()].filter((digest) => texts.get(digest) === undefined);
  for (const digests of batches(missing, TEXTS_TO_A_QUERY)) {
    const query = source.db.selectFrom("texts").selectAll().where("digest", "in", digests);
    for (const { digest, body } of await rowsOf(source, query)) {
      await source.pace.hold(body.length);
      texts.set(digest, recent.share(JSON.parse(body), digest).text);
    }
    await source.pace.pause();
  }
  for (const [env, name, digest] of wanted) env[name] = texts.get(digest);
  return missing.every((digest) => texts.get(digest) !== undefined);
}

function digestsIn({ spec }: JobDefinition): [env: Variables, name: string, digest: string][] {
  const found: [Variables, string, string][] = [];
  for (const { env } of spec.groups) {
    for (const name in env) {
      const value: unknown = env[name];
      if (typeof value === "object" && value && "digest" in value) found.push([env, name, String(value.digest)]);
    }
  }
  return found;
}
