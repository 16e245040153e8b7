import { Markup } from "./markup.ts";

export const STYLE = new Markup(`
:root { color-scheme: light dark; --page: #fff; --card: #f4f6f9; --ink: #1b2230; --soft: #5a6577; --rule: #dde2ea;
  --blue: #2463c9; --tint: #cfddf3; --orange: #c75a0a; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12161d; --card: #1c222c; --ink: #e7ebf2; --soft: #9aa6b8; --rule: #2e3644;
    --blue: #6ea8ff; --tint: #26364f; --orange: #ffab5e; }
}
body { margin: 0 auto; padding: 2rem 1.25rem 3rem; max-width: 920px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; }
h1 { margin: 0; font-size: 1.6rem; overflow-wrap: anywhere; }
h2 { margin: 2.25rem 0 0; font-size: 1.1rem; }
p { margin: 0.15rem 0 0.75rem; color: var(--soft); }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(135px, 1fr)); gap: 0.6rem; margin: 1.25rem 0 0; }
dl div { display: flex; flex-direction: column-reverse; justify-content: flex-end; padding: 0.7rem 0.85rem;
  border-radius: 8px; background: var(--card); }
dt { color: var(--soft); font-size: 0.8rem; }
dd { margin: 0; font-size: 1.4rem; font-weight: 600; }
li { white-space: pre-wrap; overflow-wrap: anywhere; }
.wide { overflow-x: auto; }
table { width: 100%; margin-top: 0.75rem; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.3rem 0.6rem; border-bottom: 1px solid var(--rule); text-align: right; }
th { color: var(--soft); font-size: 0.8rem; font-weight: 500; }
tr > :first-child { text-align: left; }
svg { display: block; min-width: 640px; }
text { fill: var(--soft); font-size: 12px; }
polyline { fill: none; stroke-linejoin: round; }
.rule { stroke: var(--rule); }
.mean polygon { fill: var(--tint); }
.mean polyline { stroke: var(--blue); stroke-width: 1.5; }
.peak polygon { fill: var(--orange); opacity: 0.45; }
.ideal polygon { fill: none; }
.ideal polyline { stroke: var(--soft); stroke-dasharray: 5 4; }
.box { stroke: var(--blue); stroke-width: 1.25; }
.box rect { fill: var(--tint); }
.median { stroke-width: 3; }
.average { fill: var(--orange); stroke: var(--page); }
.longest { fill: none; stroke: var(--soft); }
`);
