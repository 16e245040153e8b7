import type { History } from "../../../store/history.ts";
import type { Reader } from "../../../store/readers.ts";
import { BATCH_ROWS } from "../../../store/scan.ts";
import type { Kernel } from "../../kernel/index.ts";
import { SharedEvent } from "./shared-event.ts";
import { matches, type Topic, topicWord } from "./topic.ts";

/** At least so many of the latest events are in memory, and at most twice as many. */
export const RECENT_EVENTS = 4000;
const OLD_PAGES = 32;

export interface Batch {
  readonly events: readonly SharedEvent[];
  /** The id up to which no other event matches. */
  readonly upTo: number;
}

/** The events that are in memory for watches: the latest ones, and the older pages that were last read from the store. */
export class EventWindow {
  readonly #recent: SharedEvent[] = [];
  /** Pages by the id that they come after. A burst leaves many watches behind at once, and they then read the same. */
  readonly #pages = new Map<number, Promise<Batch>>();

  constructor(
    private readonly deps: Pick<Kernel, "committer" | "history" | "readers">,
    /** The recent events have every id after this one. */
    private before: number,
  ) {}

  add(event: SharedEvent): void {
    if (this.#recent.push(event) === 2 * RECENT_EVENTS) this.before += this.#recent.splice(0, RECENT_EVENTS).length;
  }

  /** The id of the first event after the cursor that may match, stored or not. */
  firstNews(topic: Topic, cursor: number): number | undefined {
    if (cursor < this.before) return cursor + 1;
    return this.#recent.slice(cursor - this.before).find(({ record }) => matches(topic, record))?.record.id;
  }

  /** Gives the next batch of the stored events that match. */
  async read(topic: Topic, cursor: number, reader: Reader): Promise<Batch> {
    if (cursor >= this.before) return this.#readRecent(topic, cursor);
    if (topicWord(topic) === "") return this.#readShared(cursor);
    // A search for a rare name may go through years of events, and a watch has no way to say that it gave up.
    const seconds = Number.POSITIVE_INFINITY;
    return this.deps.readers.read({ ...reader, seconds }, ({ history }) => this.#load(history, topic, cursor));
  }

  #readRecent(topic: Topic, cursor: number): Batch {
    const upTo = Math.max(this.deps.committer.storedEventId, cursor);
    const events: SharedEvent[] = [];
    for (const event of this.#recent.slice(cursor - this.before, upTo - this.before)) {
      if (matches(topic, event.record) && events.push(event) === BATCH_ROWS) return { events, upTo: event.record.id };
    }
    return { events, upTo };
  }

  async #readShared(cursor: number): Promise<Batch> {
    const after = cursor - (cursor % BATCH_ROWS);
    const known = await (this.#pages.get(after)?.catch(() => undefined) ?? this.#loadPage(after));
    // A page that reached the end of the store may have become too short.
    const { events, upTo } = known && known.upTo > cursor ? known : await this.#loadPage(after);
    return { events: events.filter(({ record }) => record.id > cursor), upTo: Math.max(upTo, cursor) };
  }

  #loadPage(after: number): Promise<Batch> {
    const page = this.#load(this.deps.history, {}, after);
    const [oldest = after] = this.#pages.keys();
    if (this.#pages.set(after, page).size > OLD_PAGES) this.#pages.delete(oldest);
    return page;
  }

  async #load(history: History, topic: Topic, cursor: number): Promise<Batch> {
    const stored = this.deps.committer.storedEventId;
    const records = await history.events({ ...topic, cursor, limit: BATCH_ROWS }, "asc");
    const upTo = Math.max(records.at(-1)?.id ?? cursor, records.length === BATCH_ROWS ? 0 : stored);
    return { events: records.map((record) => new SharedEvent(record, undefined)), upTo };
  }
}
