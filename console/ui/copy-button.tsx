import { type ReactNode, useState } from "react";

/** A browser lends its clipboard only to a page on HTTPS or on loopback, so elsewhere there is no button. */
export function CopyButton({ text }: { text: string }): ReactNode {
  const [outcome, setOutcome] = useState<string>();
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(text).then(
      () => setOutcome("Copied"),
      () => setOutcome("The browser refused"),
    );
  return (
    isSecureContext && (
      <button type="button" aria-live="polite" onClick={copy} onBlur={() => setOutcome(undefined)}>
        {outcome ?? "Copy"}
      </button>
    )
  );
}
