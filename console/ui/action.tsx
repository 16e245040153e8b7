import { useMutation } from "@tanstack/react-query";
import { type MouseEvent, type ReactNode, useState } from "react";
import { noticeSignOut, refresh } from "../api/cache.ts";
import { Dialog } from "./dialog.tsx";
import { keepFocusNear } from "./focus.ts";

interface ActionProps {
  name: string;
  kind?: "primary" | "danger";
  disabled?: boolean;
  /**
   * If a question is given, a dialog asks it first. The children are that dialog's text and fields. An action that takes
   * something away must ask, since its button may appear under a pointer that meant to press its opposite again.
   */
  question?: { title: string; yes: string };
  /** It must be safe to repeat, since an answer may be lost. */
  run: (fields: FormData) => Promise<unknown>;
  children?: ReactNode;
}

/** A button that changes something. It is busy until the page shows the outcome. If that is a refusal, it says why. */
export function Action({ name, kind, disabled, question, run, children }: ActionProps): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const { mutate, reset, error, isPending } = useMutation({
    mutationFn: run,
    onSuccess() {
      setAsking(false);
      return refresh();
    },
    onError(refusal: Error) {
      noticeSignOut(refusal);
      void refresh();
    },
  });
  const close = (): void => {
    setAsking(false);
    reset();
  };
  const press = (): void => {
    if (isPending) return;
    if (question) setAsking(true);
    else mutate(new FormData());
  };
  return (
    <>
      <button
        ref={keepFocusNear}
        type="button"
        className={kind === "primary" ? kind : undefined}
        disabled={disabled}
        aria-disabled={isPending || undefined}
        onClick={(event) => isRepeat(event) || press()}
      >
        {name}
      </button>
      {(isAsking || error) && (
        <Dialog title={question?.title ?? `${name} did not work`} onClose={close}>
          <form
            onSubmit={(event) => {
              event.preventDefault();
              if (!isPending) mutate(new FormData(event.currentTarget));
            }}
          >
            {children}
            {error && (
              <p className="bad" role="alert">
                {error.message}
              </p>
            )}
            <footer>
              <button type="button" onClick={close}>
                Back
              </button>
              <button
                type="submit"
                className={kind ?? "primary"}
                aria-disabled={isPending || undefined}
                onClick={(event) => isRepeat(event) && event.preventDefault()}
              >
                {question?.yes ?? "Try again"}
              </button>
            </footer>
          </form>
        </Dialog>
      )}
    </>
  );
}

/** The second click of a double click was aimed at whatever was there at the first. */
function isRepeat({ detail }: MouseEvent): boolean {
  return detail > 1;
}
