import type { EventRecord } from "../../../store/records.ts";

/** The events that a watch is about. With no field, that is all of them. */
export interface Topic {
  readonly job?: string;
  readonly kind?: string;
  readonly name?: string;
}

export function matches({ job, kind, name }: Topic, event: EventRecord): boolean {
  return (job ?? event.job) === event.job && (kind ?? event.kind) === event.kind && (name ?? event.name) === event.name;
}

/** The word that a topic is filed under: its narrowest field. */
export function topicWord({ job, kind, name }: Topic): string {
  return job ?? name ?? kind ?? "";
}

/** The words of all topics that may match the event. */
export function topicsOf({ job = "", kind, name }: EventRecord): string[] {
  return [job, name, kind, ""];
}
