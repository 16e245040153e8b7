import type { DownloadTicket } from "../../src/model/schemas/session.ts";
import { connection, SERVER_URL } from "./client.ts";

/** The longest name that file systems take. The end of a longer one is kept, since it says the file's type. */
const NAME_LENGTH = 255;

/**
 * Has the browser save the answer of a GET, whose path is given in parts, such as `["jobs", id, "logs"]`. The answer
 * streams to disk without passing through the page. This resolves as the download begins.
 */
export async function download(path: readonly string[], query: object, fileName: string): Promise<void> {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined));
  const body = {
    path: `/v1/${path.map(encodeURIComponent).join("/")}?${search}`,
    fileName: fileName.slice(-NAME_LENGTH),
  };
  const { ticket } = await connection.json<DownloadTicket>({ method: "POST", path: ["downloads"], body });
  const link = document.createElement("a");
  link.href = new URL(`v1/downloads/${ticket}`, SERVER_URL).href;
  // With this the page stays, even if the server refuses.
  link.download = "";
  link.click();
}
