import type { ReactNode } from "react";

export function Brand(): ReactNode {
  return (
    <span className="brand">
      <svg viewBox="0 0 18 18" aria-hidden="true">
        <rect width="8" height="8" rx="2" />
        <rect y="10" width="8" height="8" rx="2" />
        <rect x="10" y="10" width="8" height="8" rx="2" />
        <rect x="10" width="8" height="8" rx="2" />
      </svg>
      Muster
    </span>
  );
}
