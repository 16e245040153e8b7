import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { noticeSignOut, refresh } from "../api/cache.ts";
import { Dialog } from "./dialog.tsx";
import { sentence } from "./state.tsx";

interface ActionProps {
  name: string;
  kind?: "primary" | "danger";
  disabled?: boolean;
  /** If a question is given, a dialog asks it first. The children are that dialog's text and fields. */
  question?: { title: string; yes: string };
  run: (fields: FormData) => Promise<unknown>;
  children?: ReactNode;
}

/** A button that changes something. If the server refuses, a dialog says why. */
export function Action({ name, kind, disabled, question, run, children }: ActionProps): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const { mutate, reset, error, isPending } = useMutation({
    mutationFn: run,
    onSuccess: () => setAsking(false),
    onError: (refusal: Error) => noticeSignOut(refusal),
    onSettled: () => void refresh(),
  });
  const close = (): void => {
    setAsking(false);
    reset();
  };
  const press = (): void => (question ? setAsking(true) : mutate(new FormData()));
  return (
    <>
      <button
        type="button"
        className={kind === "primary" ? kind : undefined}
        disabled={disabled || isPending}
        onClick={press}
      >
        {name}
      </button>
      {(isAsking || error) && (
        <Dialog title={question?.title ?? `${name} did not work`} onClose={close}>
          <form
            onSubmit={(event) => {
              event.preventDefault();
              mutate(new FormData(event.currentTarget));
            }}
          >
            {children}
            {error && (
              <p className="bad" role="alert">
                {sentence(error.message)}
              </p>
            )}
            <footer>
              <button type="button" onClick={close}>
                Back
              </button>
              <button type="submit" className={kind ?? "primary"} disabled={isPending}>
                {question?.yes ?? "Try again"}
              </button>
            </footer>
          </form>
        </Dialog>
      )}
    </>
  );
}
