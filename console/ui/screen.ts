import { Signal } from "../api/signal.ts";

const LEAST_PX = { wide: 760, wider: 1000, widest: 1240 } as const;

export type ScreenWidth = keyof typeof LEAST_PX;

const queries = Object.entries(LEAST_PX).map(([name, px]) => ({ name, query: matchMedia(`(width >= ${px}px)`) }));
const measure = (): string[] => queries.flatMap(({ name, query }) => (query.matches ? name : []));

/** The widths that the window has at least. */
export const screenWidths = new Signal(measure());

for (const { query } of queries) query.addEventListener("change", () => screenWidths.set(measure()));
