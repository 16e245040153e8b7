import type { Command } from "commander";
import { findHome } from "../../home/home.ts";
import { findServer, stopServer } from "../connection/server-process.ts";
import { note } from "../output/terminal.ts";

export function addStop(program: Command): void {
  program
    .command("stop")
    .summary("End the server on this machine")
    .description("End the server on this machine. Running tasks go on, and the next command starts it again.")
    .action(stop);
}

async function stop(): Promise<void> {
  const server = await findServer(findHome());
  if (!server) return note("no server is running");
  await stopServer(server);
  note("the server has stopped; running tasks go on");
}
