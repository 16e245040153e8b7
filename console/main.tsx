import { QueryClientProvider } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { messageOf } from "../src/model/errors.ts";
import { cache, signedOut } from "./api/cache.ts";
import { SERVER_URL } from "./api/client.ts";
import { followOtherTabs } from "./api/other-tabs.ts";
import { redeemTicketInAddress, ticketIn } from "./api/session.ts";
import { sessionKey } from "./api/session-key.ts";
import { useSignal } from "./api/signal.ts";
import { Shell } from "./shell/shell.tsx";
import { SignIn } from "./shell/sign-in.tsx";
import "./styles/index.css";

const refusal = await redeemTicketInAddress().catch(messageOf);
followOtherTabs();
// A link that is opened in a tab which shows the console already changes only the fragment.
addEventListener("hashchange", () => ticketIn(location.hash) !== null && location.reload());

function Console(): ReactNode {
  const ended = useSignal(signedOut);
  if (ended || sessionKey.get() === undefined) return <SignIn why={refusal ?? ended} />;
  return (
    <Router base={`${SERVER_URL.pathname}console`}>
      <Shell />
    </Router>
  );
}

createRoot(document.getElementById("root") ?? document.body).render(
  <QueryClientProvider client={cache}>
    <Console />
  </QueryClientProvider>,
);
