import { spawnSync } from "node:child_process";
import { commandLine } from "../../src/cli/views/cells.ts";
import { CLI, type Installation, type Options, type Running } from "./muster.ts";

/** CI may skip nothing, so there the tests run and fail without it. */
export const hasTerminal =
  process.env.CI === "true" || /util-linux/.test(`${spawnSync("script", ["--version"]).stdout}`);

/** Runs the command on a real pseudo-terminal. Both of its streams arrive as `stdout`. */
export function onTerminal(muster: Installation, args: string[], { env, ...options }: Options = {}): Running {
  const command = `exec ${commandLine([process.execPath, CLI, ...args])}`;
  return muster.spawnProgram("script", ["--quiet", "--return", "--command", command, "/dev/null"], {
    ...options,
    env: { TERM: "xterm", SHELL: "/bin/sh", ...env },
  });
}
