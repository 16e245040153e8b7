/** Why a part of a log is missing. */
export const GAP_CAUSES = ["sizeCap", "notSaved", "rotated", "unread"] as const;
export type GapCause = (typeof GAP_CAUSES)[number];

export interface Gap {
  /** The size is absent if nobody can know how much is missing. */
  readonly bytes?: number;
  readonly cause?: GapCause;
}

/** A gap of unknown size takes up this many offsets, so that it has a place in the log like any other. */
export const UNKNOWN_GAP_BYTES = 1;

/** What is missing between the position that a reader has reached and the next piece of the log. */
export function gapBefore(piece: { offset: number; gap?: GapCause }, position: number): Gap | undefined {
  const { offset, gap: cause } = piece;
  if (offset <= position) return undefined;
  return cause === "rotated" || cause === "unread" ? { cause } : { bytes: offset - position, cause };
}

/** The line that stands in a log in place of what is missing. */
export function gapMark({ bytes, cause }: Gap): string {
  const missing = `${bytes} ${bytes === 1 ? "byte is" : "bytes are"} missing here`;
  switch (cause) {
    case "sizeCap":
      return `[muster: ${missing}: the log outgrew its cluster's maxLogSize]`;
    case "notSaved":
      return `[muster: ${missing}: the server's disk was full or could not be written]`;
    case "rotated":
      return "[muster: output may be missing here: the kubelet rotated the log before it was read]";
    case "unread":
      return "[muster: output may be missing here: the pod went before its log was read to the end]";
    default:
      return `[muster: ${missing}]`;
  }
}
