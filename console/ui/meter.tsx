import type { ReactNode } from "react";
import { percent } from "./amounts.ts";

/** A bar that only pictures the numbers beside it, so screen readers skip it. */
export function Meter({ parts, whole }: { parts: Readonly<Record<string, number>>; whole: number }): ReactNode {
  return (
    <span className="meter" aria-hidden="true">
      {Object.entries(parts).map(([tone, part]) => (
        <i key={tone} className={tone} style={{ width: percent(part, whole) }} />
      ))}
    </span>
  );
}
