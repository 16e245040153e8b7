import type { ReactNode } from "react";
import { LIMITS } from "../../../src/model/limits.ts";
import { Action } from "../../ui/action.tsx";

interface RefusalProps {
  verb: string;
  /** The name of what is rejected, stopped or revoked. */
  of: string;
  /** The party that is told the reason, if any is. */
  tells?: string;
  run: (why: { reason?: string }) => Promise<unknown>;
  children?: ReactNode;
}

/** An action that denies another party something, and asks for a reason. */
export function Refusal({ verb, of, tells, run, children }: RefusalProps): ReactNode {
  return (
    <Action
      name={verb}
      kind="danger"
      question={{ title: `${verb} ${of}?`, yes: `${verb} it` }}
      run={(fields) => run({ reason: `${fields.get("reason")}`.trim() || undefined })}
    >
      {children}
      <label className="field">
        A reason, which {tells ? `${tells} is told` : "is kept here"}
        <input name="reason" maxLength={LIMITS.reasonLength} autoComplete="off" />
      </label>
    </Action>
  );
}
