import { type ReactNode, Suspense, useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { lostAt } from "../api/contact.ts";
import { keepLive } from "../api/live.ts";
import { useAll, useServer } from "../api/queries.ts";
import { useSignal } from "../api/signal.ts";
import { Loading } from "../ui/loaded.tsx";
import { usePlace } from "../ui/place.ts";
import { shortTime } from "../ui/time.tsx";
import { Boundary } from "./boundary.tsx";
import { Routes } from "./routes.tsx";
import { Sidebar } from "./sidebar.tsx";

export function Shell(): ReactNode {
  const [location] = useLocation();
  const server = useServer().data;
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    const stop = new AbortController();
    void keepLive(stop.signal);
    return () => stop.abort();
  }, []);
  usePlace(main);
  // The sections and actions depend on the user's rights, so nothing is shown until those are known.
  if (!server)
    return (
      <main>
        <Notices />
        <Loading />
      </main>
    );
  return (
    <div className="shell">
      <button type="button" className="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Sidebar />
      <main ref={main} tabIndex={-1}>
        <Notices />
        <div className="page">
          <Boundary key={location}>
            <Suspense fallback={<Loading />}>
              <Routes />
            </Suspense>
          </Boundary>
        </div>
      </main>
    </div>
  );
}

function Notices(): ReactNode {
  const lostAtMs = useSignal(lostAt);
  const isDemo = useAll("clusters").data?.some(({ spec }) => spec.executor === "simulated");
  return (
    <>
      {lostAtMs !== undefined && (
        <p className="notice bad" role="alert">
          <b>The server does not answer.</b> This is how things stood at {shortTime(lostAtMs)}. Trying again; if the
          server has moved to another port, run <code>muster console</code>.
        </p>
      )}
      {isDemo && (
        <p className="notice">
          <b>Demo.</b> The clusters, teams and jobs are simulated, and nothing is run. The scheduler is the real one.
        </p>
      )}
    </>
  );
}
