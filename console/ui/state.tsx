import type { ReactNode } from "react";
import { revealed } from "../../src/model/hidden-characters.ts";

export type Tone = "active" | "good" | "waiting" | "bad" | "quiet";

const TONES: Readonly<Record<Exclude<Tone, "waiting">, readonly string[]>> = {
  active: ["Running", "Bound"],
  good: ["Completed", "Healthy", "Open", "Ready", "Valid", "Approved", "Synced"],
  bad: ["Failing", "Failed", "Rejected", "Halted", "Unreachable", "Quarantined"],
  quiet: ["Killed", "Killing", "Skipped", "Stopped", "Suspended", "Closed", "Idle", "Expired", "Spent", "Revoked"],
};

export function toneOf(state: string): Tone {
  return (["active", "good", "bad", "quiet"] as const).find((tone) => TONES[tone].includes(state)) ?? "waiting";
}

/** Shows a state in the API's own word, which the commands and the manual use too. */
export function State({ state, tone = toneOf(state) }: { state: string; tone?: Tone }): ReactNode {
  return <span className={`state ${tone}`}>{state}</span>;
}

export function Reason({ reason, message }: { reason?: string; message?: string }): ReactNode {
  if (!reason && !message) return null;
  return (
    <span className="reason" title={message}>
      {reason && <b>{reason}</b>} {message && revealed(message)}
    </span>
  );
}
