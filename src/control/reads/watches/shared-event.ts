import type { Event } from "../../../model/schemas/event.ts";
import type { EventRecord } from "../../../store/records.ts";
import { statusFor } from "../../access/index.ts";
import { viewEvent } from "../job-views.ts";
import type { Audience } from "../redaction.ts";

/** An event as some watches show it. */
export interface ShownEvent {
  readonly event: Event;
  /** The event as a stream of server-sent events has it. */
  readonly frame: string;
}

/** An event that all watches share. Each of its two views is made once, when a watch first needs it. */
export class SharedEvent {
  #whole: ShownEvent | undefined;
  #redacted: ShownEvent | undefined;

  constructor(
    readonly record: EventRecord,
    /** Undefined until it has been read from the store. */
    public audience: Audience | undefined,
  ) {}

  get whole(): ShownEvent {
    this.#whole ??= show(this.record);
    return this.#whole;
  }

  get redacted(): ShownEvent {
    this.#redacted ??= show(statusFor("other", this.record));
    return this.#redacted;
  }
}

function show(record: EventRecord): ShownEvent {
  const event = viewEvent(record);
  // Unlike a template, a join makes a flat string, which every watch then copies at once.
  return { event, frame: ["id: ", event.id, "\ndata: ", JSON.stringify(event), "\n\n"].join("") };
}
