import { format } from "node:util";
import { pino } from "pino";
import { messageOf } from "../model/errors.ts";
import type { ServerConfig } from "../model/schemas/config.ts";
import type { Logger } from "../runtime/logger.ts";

/**
 * Muster logs no secret, but it does log what other programs say, and they may quote one. None of these matches a quote
 * or a backslash, so the line stays JSON.
 */
const SECRETS: readonly (readonly [RegExp, string])[] = [
  [/(muster_)[\w-]{32,}/g, "$1…"],
  [/(:\/\/[^\s"\\/:]*:)[^\s"\\/]+@/g, "$1…@"],
  [/((?:Bearer|Basic) )[\w.~+/=-]{16,}/g, "$1…"],
  [/([?&](?:password|token|\w+_(?:token|secret))=)[^\s"\\&]+/gi, "$1…"],
  [/eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+/g, "…"],
];

/** Makes a logger that writes one line of JSON for each entry. */
export function createLog(level: ServerConfig["logLevel"], to: { write(line: string): void } = process.stderr): Logger {
  const write = (line: string): void =>
    to.write(SECRETS.reduce((text, [secret, rest]) => text.replace(secret, rest), line));
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters }, { write });
}

/** Sends to the log what Node, libraries and executor modules would print by themselves. */
export function logWholeProcess(log: Logger): void {
  const levels = { debug: "debug", log: "info", info: "info", warn: "warn", error: "error" } as const;
  for (const method of Object.keys(levels) as (keyof typeof levels)[]) {
    console[method] = (...values: unknown[]) => log[levels[method]]({}, format(...values));
  }
  process.removeAllListeners("warning").on("warning", ({ name, message }) => log.warn({ warning: name }, message));
  process.on("uncaughtException", (error) => {
    log.error({ stack: Object(error).stack ?? messageOf(error) }, "the server has crashed; tasks go on running");
    process.exit(1);
  });
}
