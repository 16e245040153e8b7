// Answers every request at once with an empty list, and tells the parent process where it listens.
import { createServer } from "node:http";

const server = createServer((request, response) => {
  request.resume().on("end", () => response.setHeader("content-type", "application/json").end('{"items":[]}'));
});
process.on("disconnect", () => process.exit());
server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
