import { spawnSync } from "node:child_process";
import { type Browser, chromium } from "playwright-core";

const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

/** Tests make their own certificates. Playwright's setting for that does not reach downloads. */
const TRUST_LOOPBACK = "--allow-insecure-localhost";

function findChromium(): string | undefined {
  const names = [process.env.CHROMIUM ?? "chromium", "chromium-browser", "google-chrome"];
  const found = names.map((name) => spawnSync("/bin/sh", ["-c", 'command -v "$0"', name], { encoding: "utf8" }));
  return found.find(({ status }) => status === 0)?.stdout.trim();
}

/** Why this machine has no browser to test with, or undefined if it has one. */
export function whyNoBrowser(): string | undefined {
  return findChromium() ? undefined : "chromium is not on PATH; install it, or set CHROMIUM";
}

/** No name resolves, so it can reach nothing but this machine. `rebound.test` is a name that leads here. */
export function launchBrowser(): Promise<Browser> {
  const names =
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";
  return chromium.launch({ executablePath: findChromium(), args: [...FLAGS, TRUST_LOOPBACK, names] });
}
