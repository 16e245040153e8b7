import { spawn } from "node:child_process";
import type { Ticket } from "../model/schemas/session.ts";

/** Resolves to false where there is no browser to open, as over SSH. */
export function openBrowser({ url }: Pick<Ticket, "url">): Promise<boolean> {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  const usual = process.platform === "darwin" ? "open" : DISPLAY || WAYLAND_DISPLAY ? "xdg-open" : undefined;
  const program = BROWSER || usual;
  // The URL is the server's answer, and an opener would run other kinds too.
  if (program === undefined || !/^https?:\/\//.test(url)) return Promise.resolve(false);
  return new Promise((resolve) => {
    const child = spawn(program, [url], { detached: true, stdio: "ignore" });
    child.once("error", () => resolve(false)).once("spawn", () => resolve(true));
    child.unref();
  });
}
