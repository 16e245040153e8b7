// Other people's manifests, from the folder that MUSTER_SAMPLE_MANIFESTS names. Without it, Muster's own examples.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { readManifest } from "../../src/api/checker/manifests.ts";
import { convert } from "./convert.ts";

const FOLDERS = [fileURLToPath(new URL("../../examples/moving", import.meta.url)), process.env.MUSTER_SAMPLE_MANIFESTS];
const files = FOLDERS.filter(Boolean).flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => join(folder, name)),
);

test.each(files)("%s becomes manifests that the server takes", (file) => {
  const { values, warnings } = convert(readFileSync(file, "utf8"));
  expect(values.length).toBeGreaterThan(0);
  for (const value of values) expect(readManifest(value)).toMatchObject({ metadata: { name: value.metadata.name } });
  for (const warning of warnings) expect(warning).toMatch(/^in.yaml:\d+:\d+: \S+: /);
});
