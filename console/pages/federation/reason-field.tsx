import type { ReactNode } from "react";
import { LIMITS } from "../../../src/model/limits.ts";

export function ReasonField({ label }: { label: string }): ReactNode {
  return (
    <label className="field">
      {label}
      <input name="reason" maxLength={LIMITS.reasonLength} autoComplete="off" />
    </label>
  );
}

export function reasonIn(fields: FormData): { reason?: string } {
  return { reason: `${fields.get("reason") ?? ""}`.trim() || undefined };
}
