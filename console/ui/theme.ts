import { Signal } from "../api/signal.ts";

const KEY = "muster.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

type Theme = "light" | "dark";

const ofSystem = (): Theme => (system.matches ? "dark" : "light");

export const theme = new Signal<Theme>("light");

/** Choosing the system's own theme goes back to following the system. */
export function toggleTheme(): void {
  const other = theme.get() === "dark" ? "light" : "dark";
  if (other === ofSystem()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, other);
  apply();
}

function apply(): void {
  const stored = localStorage.getItem(KEY);
  const chosen = stored === "dark" || stored === "light" ? stored : ofSystem();
  document.documentElement.style.colorScheme = chosen;
  theme.set(chosen);
}

system.addEventListener("change", apply);
apply();

/** Resolves a CSS colour for a canvas, which cannot read CSS variables. */
export function resolveColour(colour: string): string {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = colour;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}
