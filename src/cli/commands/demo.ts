import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { findHome } from "../../home/home.ts";
import { examples, outputOption } from "../options.ts";
import { note } from "../output/terminal.ts";
import { type ConsoleOptions, showConsole } from "./console.ts";

export function addDemo(program: Command): void {
  program
    .command("demo")
    .summary("Look around a simulated GPU cluster")
    .description("Start a throwaway server with simulated GPU clusters and a few teams' jobs, and open its console.")
    .option("--no-open", "only print the link")
    .addOption(outputOption())
    .addHelpText("after", examples("muster demo"))
    .action(demo);
}

async function demo(options: ConsoleOptions): Promise<void> {
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stopping.abort());
  const home = findHome({ MUSTER_HOME: mkdtempSync(join(tmpdir(), "muster-demo-")) });
  process.once("exit", () => rmSync(home.dir, { recursive: true, force: true }));
  const stopped = new Promise((resolve) => stopping.signal.addEventListener("abort", resolve));
  note("simulating a day on two GPU clusters; none of it is real, and nothing is run");
  const { startDemo } = await import("../../demo/demo.ts");
  const running = await startDemo(home, stopping.signal);
  if (!stopping.signal.aborted) {
    await showConsole(running.client, options);
    note(`in another terminal, try: MUSTER_HOME=${home.dir} muster get jobs --all-users`);
    note("Ctrl-C ends the demo, and removes all of it");
  }
  await stopped;
  await running.close();
}
