import { spawnSync } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { type IPty, spawn } from "@lydell/node-pty";
import { expect, onTestFinished } from "vitest";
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

/** A person at a real pseudo-terminal, whose shell runs one command and notes the terminal's settings around it. */
export class Person {
  /** All that the terminal has been sent. */
  screen = "";
  readonly #pty: IPty;

  constructor(muster: Installation, args: string[]) {
    // The shell stays, since the last output of a terminal that closes may be lost.
    const script = `trap : INT; echo "before $(stty -g)"; sh -c 'echo "pid $$."; exec "$@"' - "$@"
      echo "code $?."; echo "after $(stty -g)."; exec sleep 600`;
    const options = { cwd: muster.dir, env: { ...muster.env, SHELL: "/bin/sh" }, name: "xterm", cols: 100, rows: 30 };
    this.#pty = spawn("/bin/sh", ["-c", script, "-", process.execPath, CLI, ...args], options);
    this.#pty.onData((text) => (this.screen += text));
    onTestFinished(() => this.#pty.kill("SIGKILL"));
  }

  type(keys: string): void {
    this.#pty.write(keys);
  }

  resize(columns: number, rows: number): void {
    this.#pty.resize(columns, rows);
  }

  sees(text: string | RegExp): Promise<void> {
    return expect.poll(() => this.screen).toMatch(text);
  }

  /** Waits for the prompt of a shell at the other end. */
  seesPrompt(): Promise<void> {
    return expect.poll(() => stripVTControlCharacters(this.screen)).toMatch(/[#$] $/);
  }

  signal(name: NodeJS.Signals): void {
    process.kill(Number(/pid (\d+)\./.exec(this.screen)[1]), name);
  }

  /** The command's exit code, and whether it left the terminal as it found it. */
  async outcome(): Promise<{ code: number; isRestored: boolean }> {
    await this.sees(/after \S+\./);
    const [before, code, after] = [/before (\S+)/, /code (\d+)\./, /after (\S+)\./].map(
      (pattern) => pattern.exec(this.screen)[1],
    );
    return { code: Number(code), isRestored: before === after };
  }
}
