import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Benchmark, type Figures, seconds, usageOf } from "./measure.ts";
import { inFolder, run, withServer } from "./server.ts";

const FILES = 10_000;
const FILE_BYTES = 20_000;
/** Muster reads a file again if it had changed this recently before it was hashed. */
const SETTLE_MS = 2_100;
const OUTPUT_BYTES = 2e9;

export const snapshotOfFolder: Benchmark = {
  title: `a folder of ${FILES} files and ${(FILES * FILE_BYTES) / 1e6} MB, from the start of the command to its end`,
  contenders: {
    "muster run --files": () =>
      withProject((folder) =>
        withServer([], async ({ command, client, pid }) => {
          await client.apply([
            { kind: "Cluster", metadata: { name: "local" }, spec: { executor: "local", state: "paused" } },
          ]);
          const submit = (): Promise<void> => command("run", "--detach", "--files", folder, "--", "true");
          const first = await seconds(submit);
          const { used } = await client.files.storage();
          if (used < FILES * FILE_BYTES) throw new Error(`only ${used} bytes were stored`);
          appendFileSync(join(folder, "50/5000.py"), "edited");
          return { s: first, "s after one edit": await seconds(submit), ...usageOf(pid) };
        }),
      ),
    "tar | gzip -1": () =>
      withProject(async (folder) => ({
        s: await seconds(() => run("sh", ["-c", 'tar c -C "$0" . | gzip -1 > /dev/null', folder])),
      })),
  },
};

export const largeOutput: Benchmark = {
  title: "one task's output, saved and then fetched; the memory is the server's",
  rounds: 1,
  contenders: {
    "muster, 200 MB": () => saveAndFetch(OUTPUT_BYTES / 10),
    "muster, 2 GB": () => saveAndFetch(OUTPUT_BYTES),
    "cp and sync, 2 GB": () =>
      withOutput(OUTPUT_BYTES, async (path) => ({
        "s to save": await seconds(() => run("sh", ["-c", 'cp "$0" "$0.copy" && sync "$0.copy"', path])),
      })),
  },
};

function saveAndFetch(bytes: number): Promise<Figures> {
  return withOutput(bytes, (path) =>
    withServer([], async ({ command, pid }) => {
      const saving = await seconds(() => command("run", "--name", "large", "--outputs", path, "--", "true"));
      const fetching = await seconds(() => command("cp", `large:${path}`, `${path}.copy`));
      if (statSync(`${path}.copy`).size !== bytes) throw new Error("the copy is not whole");
      return { "s to save": saving, "s to fetch": fetching, ...usageOf(pid) };
    }),
  );
}

/** The files are lines of words, no two alike, which compress about as well as source code does. */
function withProject(work: (folder: string) => Promise<Figures>): Promise<Figures> {
  const words = Array.from(
    { length: 256 },
    (_, at) => `${randomBytes(2 + (at % 5)).toString("hex")}${at % 8 ? " " : "\n"}`,
  );
  return inFolder(async (folder) => {
    for (let at = 0; at < FILES; at++) {
      const text = [...randomBytes(FILE_BYTES / 5)].map((pick) => words[pick]).join("");
      mkdirSync(join(folder, `${Math.floor(at / 100)}`), { recursive: true });
      writeFileSync(join(folder, `${Math.floor(at / 100)}/${at}.py`), text.slice(0, FILE_BYTES));
    }
    await Promise.all([run("sync", ["--file-system", folder]), sleep(SETTLE_MS)]);
    return work(folder);
  });
}

function withOutput(bytes: number, work: (path: string) => Promise<Figures>): Promise<Figures> {
  return inFolder(async (folder) => {
    const path = join(folder, "model");
    await run("sh", ["-c", `head -c ${bytes} /dev/urandom > "$0" && sync "$0"`, path]);
    return work(path);
  });
}
