import { Component, type ReactNode, Suspense, useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { keepLive, lostAt } from "../api/live.ts";
import { useAll, useServer } from "../api/queries.ts";
import { useSignal } from "../api/signal.ts";
import { Failure, Loading } from "../ui/loaded.tsx";
import { shortTime } from "../ui/time.tsx";
import { Routes } from "./routes.tsx";
import { Sidebar } from "./sidebar.tsx";

export function Shell(): ReactNode {
  const [location] = useLocation();
  const { isFetched } = useServer();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(location);
  useEffect(() => {
    const stop = new AbortController();
    void keepLive(stop.signal);
    return () => stop.abort();
  }, []);
  // As after loading a new page, the keyboard and a screen reader start at its top.
  useEffect(() => {
    if (shown.current === location) return;
    shown.current = location;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [location]);
  // The sections and actions depend on the user's rights, so nothing is shown until those are known.
  if (!isFetched) return <Loading />;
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
          <b>The server cannot be reached.</b> This is how things stood at {shortTime(lostAtMs)}. Trying again; if the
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

const UNFETCHED = new Error("this part of the console could not be fetched; the server is away, or has been upgraded");

/** A part that is loaded on demand is gone once the server has been upgraded, and loading the page again mends that. */
class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    const isUnfetched = /dynamically imported module|module script/.test(error.message);
    return <Failure error={isUnfetched ? UNFETCHED : error} retry={() => location.reload()} />;
  }
}
