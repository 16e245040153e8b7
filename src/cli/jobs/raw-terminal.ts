import { spawnSync } from "node:child_process";
import { exitCodeFor } from "../exit.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/** Undoes what a full-screen program leaves when it is cut off: its screen, colours, cursor, mouse and key modes. */
const PLAIN_MODES = "\x1b[?1047l\x1b[0m\x1b[?25h\x1b[?1;1000;1002;1003;1004;1006;2004l\x1b>";

/** Keeps the terminal in raw mode while a remote command reads it, and restores it however this process ends. */
export class RawTerminal {
  readonly #cutOff = (): void => this.restore(true);
  readonly #leave = (signal: NodeJS.Signals): void => process.exit(exitCodeFor(signal));

  constructor() {
    process.on("exit", this.#cutOff);
    for (const signal of SIGNALS) process.on(signal, this.#leave);
    process.stdin.on("end", dieOfHangUp).on("error", dieOfHangUp).setRawMode(true);
    // Node's raw mode still turns a line feed into a new line, which scrambles the screen of an editor.
    spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"] });
  }

  restore(wasCutOff: boolean): void {
    process.off("exit", this.#cutOff);
    for (const signal of SIGNALS) process.off(signal, this.#leave);
    process.stdin.setRawMode(false);
    if (wasCutOff && process.stdout.isTTY) process.stdout.write(PLAIN_MODES);
  }
}

/**
 * Ends this process by SIGHUP once its terminal has closed. On any other exit, Node would try to restore the terminal
 * and abort.
 */
function dieOfHangUp(): void {
  process.removeAllListeners("SIGHUP").kill(process.pid, "SIGHUP");
}
