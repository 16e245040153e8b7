import type { IncomingMessage, ServerResponse } from "node:http";
import { stopSignal } from "../drain.ts";
import { ENDLESS_HEADER, NDJSON, STOPPING_LINE } from "../stream.ts";

const NEWLINE = 0x0a;

/** When the follower stops, it ends an endless answer that it is passing on as the leader would, between two lines. */
export function endOnStop(reply: IncomingMessage, response: ServerResponse): void {
  const { [ENDLESS_HEADER]: isEndless, "content-type": type = "" } = reply.headers;
  if (!isEndless) return;
  const stopping = stopSignal(response);
  let isMidLine = false;
  const endIfStopping = (): void => {
    if (!stopping.aborted || response.writableEnded) return;
    // Plain text has no way to say that it is incomplete, other than to break off.
    if (type.startsWith("text/plain")) return void response.destroy();
    if (isMidLine) return;
    reply.unpipe(response);
    response.end(type === NDJSON ? STOPPING_LINE : "");
  };
  reply.on("data", (bytes: Buffer) => {
    isMidLine = bytes.at(-1) !== NEWLINE;
    endIfStopping();
  });
  stopping.addEventListener("abort", endIfStopping);
  endIfStopping();
}
