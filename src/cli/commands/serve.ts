import type { Command } from "commander";
import { MusterError, messageOf } from "../../model/errors.ts";
import type { StartReport } from "../connection/background.ts";
import { EXIT, exitCodeFor } from "../exit.ts";
import { pointIntoFiles } from "../files.ts";
import { examples } from "../options.ts";
import { addServerFlags, readServerOptions, type ServerFlags } from "../server-options.ts";

export function addServe(program: Command): void {
  addServerFlags(program.command("serve"))
    .summary("Run the server in the foreground")
    .description("Run the server in the foreground, until SIGTERM or Ctrl-C. Tasks go on running after it.")
    .addHelpText(
      "after",
      examples(
        "muster serve --listen 127.0.0.1:7420",
        "muster serve --kubeconfig ~/.kube/config",
        "muster serve --config /etc/muster.yaml",
      ),
    )
    .action(serve);
}

/** Runs the server. A fault in the flags or configuration is printed as any command's is; all else goes to the log. */
async function serve(flags: ServerFlags): Promise<void> {
  const stopped = stopSignal();
  const { manifests, ...options } = await readServerOptions(flags).catch(async (error: unknown) => {
    await report(flags, error);
    throw error;
  });
  const { createLog, logWholeProcess } = await import("../../server/log.ts");
  const log = createLog(options.config.logLevel);
  logWholeProcess(log);
  try {
    const { startServer } = await import("../../server.ts");
    (await import("../../server/v8-tuning.ts")).tuneV8();
    const server = await startServer({ ...options, manifests: manifests.map(({ value }) => value) });
    await report(flags);
    await Promise.race([stopped, server.ended]).finally(server.close);
  } catch (thrown) {
    const error = pointIntoFiles(thrown, manifests);
    await report(flags, error);
    if (thrown instanceof MusterError && (thrown.code === "Invalid" || thrown.issues.length > 0)) throw error;
    const stack = error instanceof MusterError ? undefined : Object(error).stack;
    log.error({ cause: messageOf(error), stack }, "the server cannot run");
    process.exitCode = EXIT.failed;
  }
}

/** Several commands may each send SIGTERM, so only a second Ctrl-C cuts the shutdown short. */
function stopSignal(): Promise<void> {
  return new Promise((stop) => {
    process.on("SIGTERM", () => stop());
    process.once("SIGINT", () => {
      process.once("SIGINT", () => process.exit(exitCodeFor("SIGINT")));
      stop();
    });
  });
}

/** Tells the command that started a background server whether it is up. That command may have gone already. */
async function report({ background }: ServerFlags, error?: unknown): Promise<void> {
  if (!background) return;
  const code = error instanceof MusterError ? error.code : "Internal";
  const message: StartReport = error === undefined ? {} : { failure: { code, message: messageOf(error) } };
  await new Promise((sent) => (process.send ? process.send(message, undefined, {}, sent) : sent(undefined)));
}
