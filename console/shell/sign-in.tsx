import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { rememberWantedPage, signInMethods, signInWithToken } from "../api/session.ts";
import { Brand } from "./brand.tsx";

export function SignIn({ why }: { why?: string }): ReactNode {
  const { mutate, error, isPending } = useMutation({ mutationFn: signInWithToken, onSuccess: () => location.reload() });
  const oidcUrl = useQuery({ queryKey: ["sign-in"], queryFn: signInMethods, retry: true, retryDelay: 2000 }).data
    ?.oidcUrl;
  const problem = error?.message ?? why;
  return (
    <main className="sign-in">
      <Brand />
      <div className="panel">
        <h1>Sign in</h1>
        {problem && (
          <p className="bad" role="alert">
            {problem}
          </p>
        )}
        {oidcUrl && (
          <a className="button primary" href={oidcUrl} onClick={rememberWantedPage}>
            Sign in with your organisation
          </a>
        )}
        <p className="muted">
          {oidcUrl ? "Or run" : "Run"} this in a terminal. It opens the console, signed in as you.
        </p>
        <pre className="command">muster console</pre>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            mutate(`${new FormData(event.currentTarget).get("token")}`.trim());
          }}
        >
          <label className="field">
            Or use a token
            <input name="token" type="password" autoComplete="off" required />
          </label>
          <button type="submit" disabled={isPending}>
            Sign in
          </button>
        </form>
      </div>
    </main>
  );
}
