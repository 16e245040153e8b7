import type { Socket } from "node:net";
import { messageOf } from "../../../model/errors.ts";
import { type Operations, PROTOCOL_VERSION, receive, type SupervisorRequest, send } from "../protocol.ts";
import type { Watcher } from "./reports.ts";
import type { Tasks } from "./tasks.ts";

/** Answers one server's requests. */
export function serve(socket: Socket, tasks: Tasks): void {
  const report: Watcher = ([only, ...more]) =>
    only && send(socket, more.length > 0 ? { type: "reports", reports: [only, ...more] } : only);
  const operations: Operations = {
    watch: () => tasks.watch(report),
    start: (launch) => tasks.start(launch),
    standBy: (launches, inherited) => tasks.standBy(report, launches, inherited),
    recall: (jobId) => tasks.recall(jobId),
    stop: (task, gracePeriodMs) => tasks.stop(task, gracePeriodMs),
    warn: (taskId, signal) => tasks.warn(taskId, signal),
    silence: (taskId) => tasks.silenceOf(taskId),
    measure: (taskIds) => tasks.measure(taskIds),
    forget: (...taskIds) => {
      for (const id of taskIds) tasks.forget(id);
    },
    purge: (jobId) => tasks.purge(jobId),
    freePort: () => tasks.ports.pick(),
    awaitOutput: (task, size) => tasks.awaitOutput(task, size),
    renewHold: (jobId) => tasks.held.renew(jobId),
    outputTaken: (task, offset) => tasks.held.taken(task, offset),
    releaseHold: (jobId) => tasks.held.release(jobId),
    surroundings: (taskId) => tasks.runOf(taskId)?.environment,
    awaitExit: async (taskId) => void (await tasks.runOf(taskId)?.exited),
  };

  async function answer({ call, operation, args }: SupervisorRequest): Promise<void> {
    try {
      const value: unknown = await Reflect.apply(operations[operation], undefined, args);
      if (call !== undefined) send(socket, { type: "answer", call, value });
    } catch (error) {
      if (call !== undefined) send(socket, { type: "answer", call, error: messageOf(error) });
    }
  }

  send(socket, { type: "hello", version: PROTOCOL_VERSION, pid: process.pid, hasStandbys: true });
  receive<SupervisorRequest>(socket, (request) => void answer(request));
  socket.on("close", () => tasks.unwatch(report));
}
