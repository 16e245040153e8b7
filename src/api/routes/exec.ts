import type { FastifyRequest } from "fastify";
import type { WebSocket } from "ws";
import { z } from "zod";
import type { Control, Exec, PortForward } from "../../control/index.ts";
import { MusterError } from "../../model/errors.ts";
import { CHANNELS, type ExecOutcome, framesOf, IDLE_TIMEOUT_MS, type TerminalSize } from "../../model/exec.ts";
import { parseJson } from "../../model/json.ts";
import { execQuery, laterMessage, portQuery, startMessage } from "../../model/schemas/exec.ts";
import { validate } from "../../model/schemas/validate.ts";
import type { Logger } from "../../runtime/logger.ts";
import { Wire } from "../../runtime/wire.ts";
import { needs } from "../access/rules.ts";
import { STREAM } from "../bounds/bounds.ts";
import { explain } from "../problems.ts";
import { type App, described, namedJob } from "./schemas.ts";

/** Nearly all of them are the arguments of the command. */
const MESSAGE_VALUES = 5_000;

const upgraded = z
  .string()
  .describe(
    'A WebSocket. Send {"type": "start", "command"?, "terminal"?}, then input, "resize" and "end". ' +
      'A binary message starts with its stream: 0 stdin, 1 stdout, 2 stderr. The last message is "exit" or "error"',
  );

export function execRoutes(app: App, { commands }: Control, log: Logger): void {
  const allowed = new WeakMap<FastifyRequest["raw"], Exec>();
  app.route({
    method: "GET",
    url: "/v1/jobs/:job/exec",
    config: needs("user", STREAM),
    schema: {
      ...described("exec", "Runs a command or a shell in a running task", upgraded, 101),
      params: namedJob,
      querystring: execQuery,
    },
    async preHandler({ actor, params, query, raw, headers }) {
      const exec = commands.exec(actor, params.job, query);
      allowed.set(raw, await (headers.origin === undefined ? exec : exec.catch(refuseLater)));
    },
    // Never reached: a request that asks for no upgrade is refused before this.
    handler() {},
    async wsHandler(socket, { raw }) {
      await serve(socket, allowed.get(raw) as Exec, log);
    },
  });
  app.route({
    method: "GET",
    url: "/v1/jobs/:job/port-forward",
    config: needs("user", STREAM),
    schema: {
      ...described("forwardPort", "One TCP connection to a port of a running task", upgraded, 101),
      params: namedJob,
      querystring: portQuery,
    },
    async preHandler({ actor, params, query, raw }) {
      allowed.set(raw, asCommand(await commands.forwardPort(actor, params.job, query)));
    },
    handler() {},
    async wsHandler(socket, { raw }) {
      await serve(socket, allowed.get(raw) as Exec, log);
    },
  });
}

/** A connection travels as a command would that copies its input to the port, and the port's answer to its output. */
function asCommand(forward: PortForward): Exec {
  return async (command, { terminal, input, output, signal }) => {
    if (command || terminal) throw new MusterError("Invalid", "a port takes no command and no terminal");
    async function* data(): AsyncGenerator<Uint8Array> {
      for await (const item of input) if (item instanceof Uint8Array) yield item;
    }
    await forward({ input: data(), output: (piece) => output("stdout", piece), signal });
    return 0;
  };
}

async function serve(socket: WebSocket, exec: Exec, log: Logger): Promise<void> {
  const wire = new Wire(socket, { patienceMs: IDLE_TIMEOUT_MS });
  const outcome = await runExec(wire, exec).catch((error: unknown): ExecOutcome | undefined => {
    if (wire.closed.aborted) return undefined;
    const { code, message } = explain(error, log);
    return { type: "error", code, detail: message };
  });
  if (outcome) wire.finish(JSON.stringify(outcome));
}

/**
 * Defers a refusal until after the upgrade, since a browser hides a refused upgrade's answer from its page. A lack of
 * rights is still refused first, and audited.
 */
function refuseLater(error: unknown): Exec {
  if (!(error instanceof MusterError) || error.code === "Forbidden") throw error;
  return () => Promise.reject(error);
}

async function runExec(wire: Wire, exec: Exec): Promise<ExecOutcome> {
  const { command, terminal } = validate(startMessage, parse(await wire.receive()));
  const protocolError = new AbortController();
  const exitCode = await exec(command, {
    terminal,
    input: inputFrom(wire, protocolError),
    async output(stream, data) {
      for (const frame of framesOf(CHANNELS[stream], data)) await wire.send(frame);
    },
    signal: AbortSignal.any([wire.closed, protocolError.signal]),
  });
  return { type: "exit", exitCode };
}

async function* inputFrom(wire: Wire, protocolError: AbortController): AsyncGenerator<Uint8Array | TerminalSize> {
  try {
    for (let message = await wire.receive(); message !== undefined; message = await wire.receive()) {
      if (typeof message === "string") {
        const said = validate(laterMessage, parse(message));
        if (said.type === "end") return wire.ignoreRest();
        yield { columns: said.columns, rows: said.rows };
      } else if (message[0] === CHANNELS.stdin) {
        yield message.subarray(1);
      } else {
        throw new MusterError("Invalid", `a binary message must start with the byte ${CHANNELS.stdin}`);
      }
    }
  } catch (error) {
    protocolError.abort(error);
  }
}

function parse(message: string | Uint8Array | undefined): unknown {
  if (typeof message !== "string") throw new MusterError("Invalid", 'the first message must be {"type": "start"}');
  return parseJson(message, "a text message", MESSAGE_VALUES);
}
