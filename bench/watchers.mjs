// Holds watches of all events open for the parent process, which so spends no time on reading them.
import { get } from "node:http";

const totals = { open: 0, bytes: 0 };

function watch(url, token) {
  return new Promise((opened) =>
    get(`${url}/v1/watch`, { agent: false, headers: { authorization: `Bearer ${token}` } }, (response) => {
      if (response.statusCode !== 200) throw new Error(`a watch was answered with ${response.statusCode}`);
      totals.open++;
      response.on("data", ({ length }) => (totals.bytes += length)).on("close", () => totals.open--);
      opened();
    }),
  );
}

process.on("disconnect", () => process.exit());
process.on("message", async ({ url, tokens = [] }) => {
  for (const token of tokens) await watch(url, token);
  process.send(totals);
});
