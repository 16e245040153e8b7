import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadCursor } from "../../../src/executors/kubernetes/logs/cursor.ts";
import { CopyFiles, cursorPath } from "../../../src/executors/kubernetes/logs/files.ts";
import { migrateLogTails } from "../../../src/executors/kubernetes/logs/tails-migration.ts";
import { logSeries } from "../../../src/executors/logs/layout.ts";
import { LogReader } from "../../../src/executors/logs/reader.ts";

/** A cluster's folder with these files in `logs/j/`, whose pods are all on one node that does not answer. */
function folderWith(tails: Record<string, string>) {
  const dataDir = mkdtempSync(join(tmpdir(), "muster-tails-"));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  const old = join(dataDir, "logs");
  mkdirSync(join(old, "j"), { recursive: true });
  for (const [name, content] of Object.entries(tails)) writeFileSync(join(old, "j", name), content);
  const files = new CopyFiles(dataDir);
  const keeper = { save: vi.fn(async () => "silent"), removeTask: (task) => files.removeTask(task) };
  const log = { warn: vi.fn() };
  const migrate = (signal = new AbortController().signal) =>
    migrateLogTails({ dataDir, files, keeper, log, signal, podOf: () => ({ node: "n0" }) });
  const copyOf = async (id: string) => {
    const stem = files.stem({ id, jobId: "j" });
    const pieces = [];
    for await (const { offset, data, gap } of new LogReader([logSeries(stem)]).readOn({ isLast: true })) {
      pieces.push([offset, `${Buffer.from(data)}`, ...(gap ? [gap] : [])]);
    }
    return { pieces, isFinal: loadCursor(cursorPath(stem)).isFinal === true };
  };
  return { old, files, keeper, log, migrate, copyOf };
}

test("each tail becomes a copy with its offsets, and a node that is silent is asked once", async () => {
  const { old, keeper, log, migrate, copyOf } = folderWith({
    "all.log": "0 whole\nall\n",
    "empty.log": "0 whole\n",
    "end.log": "70 whole\nend\n",
    "start.log": "0 partial\nstart\n",
    "start.log.draft": "0 part",
    "damaged.log": "",
  });
  await migrate();
  expect(await copyOf("all")).toEqual({ pieces: [[0, "all\n"]], isFinal: true });
  expect(await copyOf("empty")).toEqual({ pieces: [], isFinal: true });
  expect(await copyOf("end")).toEqual({
    pieces: [
      [70, ""],
      [70, "end\n"],
    ],
    isFinal: true,
  });
  expect(await copyOf("start")).toEqual({ pieces: [[0, "start\n"]], isFinal: false });
  expect(await copyOf("damaged")).toEqual({ pieces: [], isFinal: false });
  expect(keeper.save).toHaveBeenCalledOnce();
  expect(log.warn).not.toHaveBeenCalled();
  expect(existsSync(old)).toBe(false);
});

test("a tail stays through a closed connection and a failed write, until its copy is made", async () => {
  const { old, files, keeper, log, migrate, copyOf } = folderWith({ "end.log": "70 whole\nend\n" });
  const closing = new AbortController();
  keeper.save.mockImplementationOnce(async () => closing.abort());
  await migrate(closing.signal);
  expect(existsSync(files.root)).toBe(false);

  writeFileSync(files.root, "a file in the folder's place");
  await migrate();
  expect(log.warn).toHaveBeenCalledOnce();

  rmSync(files.root);
  await migrate();
  expect((await copyOf("end")).pieces.at(-1)).toEqual([70, "end\n"]);
  expect(existsSync(old)).toBe(false);
});
