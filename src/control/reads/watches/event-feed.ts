import type { Actor } from "../../../auth/actor.ts";
import type { EventRecord } from "../../../store/records.ts";
import type { Kernel } from "../../kernel/index.ts";
import { audiencesOf, isIn, liveAudienceOf, type RedactionDeps } from "../redaction.ts";
import { type Batch, EventWindow } from "./event-window.ts";
import { Rounds } from "./rounds.ts";
import { SharedEvent, type ShownEvent } from "./shared-event.ts";
import { matches, type Topic, topicsOf, topicWord } from "./topic.ts";

interface Sleeper {
  readonly topic: Topic;
  /** Takes the id of the first event that is news to it. */
  readonly hear: (id: number) => void;
}

interface Watch {
  readonly actor: Actor;
  readonly topic: Topic;
  /** The id of the event after which the watch begins. */
  readonly after: number;
  readonly signal: AbortSignal;
}

type ReadBatch = () => Promise<readonly SharedEvent[]>;

type FeedDeps = RedactionDeps & Pick<Kernel, "clock" | "committer" | "readers">;

/**
 * The one stream of events that all watches share. A watch is only a cursor in it, so a slow one costs no memory: it
 * falls behind, and catches up from the store. One that has caught up sleeps until an event concerns it.
 */
export class EventFeed {
  readonly #sleepers = new Map<string, Set<Sleeper>>();
  /** Somebody waits for each job that is watched, so those watches do not queue behind the watches of everything. */
  readonly #rounds: { readonly ofJobs: Rounds; readonly others: Rounds };
  /** Events are kept only while there are watches. */
  #window: EventWindow | undefined;
  #watches = 0;

  constructor(private readonly deps: FeedDeps) {
    const { committer, clock } = deps;
    this.#rounds = { ofJobs: new Rounds(committer, clock), others: new Rounds(committer, clock) };
    committer.onEvent((event) => this.#note(event));
  }

  /** Passes on the events after the cursor as they are stored, and as the actor may see them, until the signal aborts. */
  async relay(watch: Watch, take: (events: ShownEvent[]) => Promise<void>): Promise<void> {
    const { catalog } = this.deps;
    // A batch that is still referred to while the watch sleeps survives until a full collection, so none leaves here.
    const relayBatch = async (read: ReadBatch): Promise<void> => {
      const events = await read();
      if (events.length === 0) return;
      await this.#findAudiences(events);
      await take(
        events.map((each) => (isIn(catalog, watch.actor, each.audience ?? "admins") ? each.whole : each.redacted)),
      );
    };
    for await (const read of this.follow(watch)) await relayBatch(read);
  }

  /** Yields whenever there may be news. What it yields must be called, once, to read that news whole. */
  async *follow({ actor: { user }, topic, after, signal }: Watch): AsyncGenerator<ReadBatch> {
    const { committer, readers } = this.deps;
    this.#window ??= new EventWindow(this.deps, committer.nextEventId - 1);
    const window = this.#window;
    let [cursor, hasCaughtUp] = [after, false];
    const read: ReadBatch = async () => {
      const stored = committer.storedEventId;
      const { events, upTo }: Batch = await window.read(topic, cursor, { user, signal }).catch((error) => {
        if (signal.aborted) return { events: [], upTo: cursor };
        throw error;
      });
      [cursor, hasCaughtUp] = [upTo, upTo >= stored];
      return events;
    };
    this.#watches++;
    try {
      for (;;) {
        if (hasCaughtUp || cursor >= committer.storedEventId) cursor = await this.#sleep(window, topic, cursor, signal);
        await readers.thread.turn(user);
        if (signal.aborted) return;
        yield read;
      }
    } finally {
      if (--this.#watches === 0) this.#window = undefined;
    }
  }

  #note(event: EventRecord): void {
    if (!this.#window) return;
    this.#window.add(new SharedEvent(event, liveAudienceOf(this.deps, event)));
    for (const word of topicsOf(event)) {
      for (const { topic, hear } of this.#sleepers.get(word) ?? []) if (matches(topic, event)) hear(event.id);
    }
  }

  /** Resolves when it is the watch's turn to read news, with a cursor that has passed what is no news to it. */
  #sleep(window: EventWindow, topic: Topic, cursor: number, signal: AbortSignal): Promise<number> {
    if (signal.aborted) return Promise.resolve(cursor);
    const rounds = topic.job === undefined ? this.#rounds.others : this.#rounds.ofJobs;
    const word = topicWord(topic);
    return new Promise((resolve) => {
      let next = cursor;
      const stopListening = (): void => {
        const sleepers = this.#sleepers.get(word);
        if (sleepers?.delete(sleeper) && sleepers.size === 0) this.#sleepers.delete(word);
      };
      const wake = (): void => {
        stopListening();
        rounds.delete(wake);
        signal.removeEventListener("abort", wake);
        resolve(next);
      };
      const hear = (id: number): void => {
        next = id - 1;
        stopListening();
        rounds.add(wake);
      };
      const sleeper = { topic, hear };
      signal.addEventListener("abort", wake);
      const news = window.firstNews(topic, cursor);
      if (news === undefined) this.#sleepers.set(word, (this.#sleepers.get(word) ?? new Set()).add(sleeper));
      else hear(news);
    });
  }

  async #findAudiences(events: readonly SharedEvent[]): Promise<void> {
    const unknown = events.filter(({ audience }) => audience === undefined);
    if (unknown.length === 0) return;
    const audienceOf = await audiencesOf(
      this.deps,
      unknown.map(({ record }) => record),
    );
    for (const each of unknown) each.audience = audienceOf(each.record);
  }
}
