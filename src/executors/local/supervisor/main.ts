// The supervisor owns one local cluster's processes, so that they outlive the server. Its data is in the current
// directory.
import { existsSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { claimFolder } from "./claim.ts";
import { serve } from "./session.ts";
import { Tasks } from "./tasks.ts";

const FIRST_CONTACT_MS = 10_000;
const CHECK_EVERY_MS = 1_000;

const sockets = new Set<Socket>();
const ready = claimFolder(createServer(accept)).then((path) => (path ? supervise(path) : process.exit(0)));
let expectingServer = true;
let leaving = false;

function accept(socket: Socket): void {
  expectingServer = false;
  sockets.add(socket);
  // Every error is followed by a close.
  socket.on("error", () => {});
  socket.on("close", () => sockets.delete(socket));
  void ready.then((tasks) => {
    serve(socket, tasks);
    socket.on("close", () => leaveIfIdle(tasks));
  });
}

function supervise(socketPath: string): Tasks {
  const tasks = new Tasks();
  const leave = (why: string, gracePeriodMs?: number): void => {
    leaving = true;
    tasks.abandon(why, gracePeriodMs);
  };
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    process.on(signal, () => leave(`its supervisor was stopped by ${signal}`));
  }
  setTimeout(() => (expectingServer = false), FIRST_CONTACT_MS);
  setInterval(() => {
    if (!existsSync(socketPath)) leave("its cluster's data folder was deleted", 0);
    leaveIfIdle(tasks);
  }, CHECK_EVERY_MS);
  return tasks;
}

/** Ends that no server has heard of are in the journal, for the next supervisor. */
function leaveIfIdle(tasks: Tasks): void {
  if (tasks.idle && (leaving || (sockets.size === 0 && !expectingServer))) process.exit(0);
}
