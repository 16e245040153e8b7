import { type ReactNode, useCallback, useState } from "react";
import { Link, useLocation } from "wouter";
import { lostAt } from "../api/contact.ts";
import { usePage, useServer } from "../api/queries.ts";
import { signOut } from "../api/session.ts";
import { useSignal } from "../api/signal.ts";
import { Action } from "../ui/action.tsx";
import { Icon } from "../ui/icon.tsx";
import { State } from "../ui/state.tsx";
import { theme, toggleTheme } from "../ui/theme.ts";
import { Brand } from "./brand.tsx";
import { KeysDialog, useShortcuts } from "./keys.tsx";
import { useSections } from "./sections.ts";

export function Sidebar(): ReactNode {
  const [location] = useLocation();
  const server = useServer().data;
  const sections = useSections();
  const isLost = useSignal(lostAt) !== undefined;
  const otherTheme = useSignal(theme) === "dark" ? "light" : "dark";
  const [showsKeys, setShowsKeys] = useState(false);
  useShortcuts(useCallback(() => setShowsKeys(true), []));
  const current = `/${location.split("/")[1]}`;
  return (
    <header className="sidebar">
      <Brand />
      <nav aria-label="Sections">
        {sections.map(({ name, address, icon }) => (
          <Link key={name} href={address} aria-current={address === current ? "page" : undefined}>
            <Icon name={icon} />
            {name}
            {address === "/approvals" && <WaitingApprovals />}
          </Link>
        ))}
      </nav>
      <div className="sidebar-foot">
        <div className="row">
          <State state={isLost ? "Disconnected" : "Live"} tone={isLost ? "bad" : "good"} />
          <button
            type="button"
            className="plain push wide"
            aria-label="Keys"
            title="Keys"
            onClick={() => setShowsKeys(true)}
          >
            <Icon name="keys" />
          </button>
          <button
            type="button"
            className="plain"
            aria-label={`Use the ${otherTheme} theme`}
            title={`Use the ${otherTheme} theme`}
            onClick={toggleTheme}
          >
            <Icon name="theme" />
          </button>
        </div>
        <div className="row account">
          <span title={`Muster ${server?.version} on ${server?.hostname}`}>
            {server?.user} {server?.role === "viewer" && <small className="muted">viewer</small>}
          </span>
          <Action name="Sign out" run={signOut} />
        </div>
      </div>
      {showsKeys && <KeysDialog onClose={() => setShowsKeys(false)} />}
    </header>
  );
}

function WaitingApprovals(): ReactNode {
  const total = usePage("approvals", { state: "waiting", limit: 1, count: true }).data?.position?.total ?? 0;
  return total > 0 && <small title="Waiting for approval">{total}</small>;
}
