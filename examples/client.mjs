// Submits a job with the typed client, and follows it to its end. A server must be running.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { MusterClient } from "muster-scheduler";

const { MUSTER_HOME, XDG_STATE_HOME } = process.env;
const home = MUSTER_HOME || join(XDG_STATE_HOME || join(homedir(), ".local/state"), "muster");
const { url, token } = JSON.parse(readFileSync(join(home, "server.json"), "utf8"));
const client = new MusterClient({ url, token });

const command = ["sh", "-c", "echo $((MUSTER_INDEX * MUSTER_INDEX))"];
const [job] = await client.submit([
  { metadata: { name: "squares" }, spec: { gang: "none", groups: [{ replicas: 4, command }] } },
]);

for await (const { task, data } of client.logs(job.metadata.id, { follow: true })) {
  process.stdout.write(`${task}: ${Buffer.from(data)}`);
}
const { metadata, status } = await client.wait(job.metadata.id);
console.log(`${metadata.name} is ${status.state}`);
