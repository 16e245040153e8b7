import type { AuditEntry, AuditQuery } from "../model/schemas/audit.ts";
import type { Page } from "../model/schemas/requests.ts";
import { parseSince, toTime } from "../model/time.ts";
import type { Clock } from "../runtime/clock.ts";
import type { AuditRecord } from "../store/audit.ts";
import type { Committer } from "../store/committer.ts";
import { fillPage, sliceFor, storedEntries } from "../store/pages.ts";
import type { Readers } from "../store/readers.ts";
import { type Actor, requireAdmin, type Via } from "./actor.ts";

const DETAIL_CHARACTERS = 1024;
const CUT_EVERY_MS = 60_000;

/** Who changed what, and who was refused. It names objects and fields, and never holds their values. */
export class Audit {
  #cutAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly deps: { readonly clock: Clock; readonly committer: Committer; readonly readers: Readers },
    private lastId: number,
    /** How long entries are kept. The default is for ever. */
    private readonly keepMs?: number,
  ) {}

  /** Call this with the change, before anything is awaited, so that both are in one commit. */
  record({ user, via }: Pick<Actor, "user" | "via">, objects: readonly string[], detail?: string): void {
    if (via) this.#add({ user, ...via, outcome: "done", objects: [...objects] }, detail);
  }

  refusal(user: string | undefined, via: Via, detail: string): void {
    // Refusals would pile up in memory for as long as the database is down.
    if (!this.deps.committer.failure) this.#add({ user, ...via, outcome: "refused", objects: [] }, detail);
  }

  async read(actor: Actor, query: AuditQuery, signal?: AbortSignal): Promise<Page<AuditEntry>> {
    requireAdmin(actor, "read the audit trail");
    const { clock, committer, readers } = this.deps;
    await committer.catchUp();
    const { user, action, outcome, object } = query;
    const filter = { user, action, outcome, object, sinceMs: parseSince(query.since, clock.now()), ...sliceFor(query) };
    const view = ({ id, atMs, ...rest }: AuditRecord): AuditEntry => ({ id, at: toTime(atMs), ...rest });
    return readers.read({ user: actor.user, signal }, ({ pace, history }) =>
      fillPage(
        pace,
        query.limit,
        storedEntries(history.scanAudit(filter), ({ id }) => id, view),
      ),
    );
  }

  #add(entry: Omit<AuditRecord, "id" | "atMs" | "detail">, detail: string | undefined): void {
    const { clock, committer } = this.deps;
    const atMs = clock.now();
    committer.changes.audit.push({ id: ++this.lastId, atMs, ...entry, detail: detail?.slice(0, DETAIL_CHARACTERS) });
    // Old entries are deleted only when one is added, so that the newest always stays and ids never go back.
    if (this.keepMs !== undefined && atMs >= this.#cutAtMs + Math.min(CUT_EVERY_MS, this.keepMs)) {
      this.#cutAtMs = atMs;
      committer.changes.auditCuts.push(atMs - this.keepMs);
    }
    committer.wake();
  }
}
