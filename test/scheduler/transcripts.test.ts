// In a transcript, `==` begins a case, `#` a comment, and `>` what the command above printed. An indented line goes on
// with the command. `vitest -u` rewrites the output, so that a change of policy shows as a diff.
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { Session } from "./session.ts";

const folder = fileURLToPath(new URL("transcripts/", import.meta.url));

it.each(readdirSync(folder))("%s", async (file) => {
  let session = new Session();
  const replayed = readFileSync(folder + file, "utf8")
    .split(/\n(?! )/)
    .filter((line) => !line.startsWith(">"))
    .flatMap((line) => {
      if (line.startsWith("==")) session = new Session();
      return /^\w/.test(line) ? [line, ...session.run(line).map((printed) => `> ${printed}`)] : line;
    });
  await expect(replayed.join("\n")).toMatchFileSnapshot(folder + file);
});
