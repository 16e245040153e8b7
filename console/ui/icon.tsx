import type { ReactNode } from "react";

/** Each icon is an SVG path on a grid of 16 by 16. */
const PATHS = {
  overview: "M2 13.5h12M2.5 10.5l3-4 3 2.5 5-6",
  jobs: "M2.5 4h1M6 4h7.5M2.5 8h1M6 8h7.5M2.5 12h1M6 12h7.5",
  queues: "M2.5 3h8M4.5 3v10h2M4.5 8h2M9 8h4.5M9 13h3",
  nodes: "M2.5 2.5h4.5v4.5h-4.5zM9 2.5h4.5v4.5h-4.5zM2.5 9h4.5v4.5h-4.5zM9 9h4.5v4.5h-4.5z",
  swarms: "M8 2a2 2 0 1 0 0 4 2 2 0 0 0 0-4M4 9.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M12 9.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
  approvals: "M8 2l5 1.8v4c0 3-2 5-5 6.2-3-1.2-5-3.2-5-6.2v-4zM5.8 8l1.6 1.6 2.9-3.1",
  data: "M3 4c0-2.4 10-2.4 10 0s-10 2.4-10 0v8c0 2.4 10 2.4 10 0v-8M3 8c0 2.4 10 2.4 10 0",
  plus: "M8 3v10M3 8h10",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3 3",
  close: "M4 4l8 8M12 4l-8 8",
  left: "M10 3.5l-4.5 4.5 4.5 4.5",
  right: "M6 3.5l4.5 4.5-4.5 4.5",
  folder: "M2 3.5h4l1.5 1.75H14v7.25H2z",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  link: "M3 13c0-4 2-6.5 6-6.5h4M10 3.5l3 3-3 3",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11v11M8 5h3.5M8 8h5M8 11h3.5",
  keys: "M1.5 4h13v8h-13zM4 6.5h.5M7.75 6.5h.5M11.5 6.5h.5M5 9.5h6",
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
