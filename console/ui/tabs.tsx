import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { addressOf } from "./address.ts";

/** Tabs are links, so that each can be shared or opened beside the others. The first has the page's own address. */
export function Tabs({ tabs, current }: { tabs: readonly string[]; current: string }): ReactNode {
  const [path] = useLocation();
  return (
    <nav className="tabs" aria-label="Views">
      {tabs.map((tab, at) => (
        <Link
          key={tab}
          href={addressOf(path, { tab: at > 0 ? tab : undefined })}
          aria-current={tab === current ? "page" : undefined}
        >
          {tab.charAt(0).toUpperCase() + tab.slice(1)}
        </Link>
      ))}
    </nav>
  );
}
