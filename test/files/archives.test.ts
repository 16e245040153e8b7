import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pack } from "tar-stream";
import { describe, expect, onTestFinished, test } from "vitest";
import { scanFolder } from "../../src/cli/snapshots/scan.ts";
import { readPath } from "../../src/files/read-folder.ts";
import { fromTar, toTar } from "../../src/files/tar.ts";
import { writeFolder } from "../../src/files/write-folder.ts";
import { makeFolder, removeFolder } from "../harness/kube/daemon.ts";
import { contentsOf } from "./folders.ts";

function folderWith(files: Record<string, string | Uint8Array> = {}) {
  const root = makeFolder("muster-files");
  onTestFinished(() => removeFolder(root));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(join(root, path, ".."), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

function archiveOf(...headers: object[]) {
  const archive = pack();
  for (const header of headers) {
    if ("type" in header) archive.entry(header);
    else archive.entry(header, "written");
  }
  archive.finalize();
  return archive;
}

async function joined(pieces: AsyncIterable<Uint8Array>) {
  const all = [];
  for await (const piece of pieces) all.push(piece);
  return Buffer.concat(all);
}

describe("archives", () => {
  const files = { "a/é.txt": "1", [`${"long/".repeat(60)}name`]: "2", empty: "" };

  test("the system's tar reads Muster's, and Muster reads the system's", async () => {
    const [source, theirs, ours] = [folderWith(files), folderWith(), folderWith()];
    execFileSync("tar", ["-x", "-C", theirs], { input: await joined(toTar(readPath(source))) });
    await writeFolder(ours, fromTar([execFileSync("tar", ["-c", "-C", source, "."])]));
    expect([contentsOf(theirs), contentsOf(ours)]).toEqual([files, files]);
  });

  test("one that is cut anywhere is an error, and replaces no file by a part of one", async () => {
    const whole = await joined(toTar(readPath(folderWith({ a: "x".repeat(2000), b: "y" }))));
    for (const length of [0, 100, 512, 1024, 2560, 3584, 4096]) {
      const target = folderWith({ a: "old" });
      await expect(writeFolder(target, fromTar([whole.subarray(0, length)])), `${length}`).rejects.toThrow(
        "not a whole tar",
      );
      const { a, b = "y", ...others } = contentsOf(target);
      expect([["old", "x".repeat(2000)].includes(a), b, others]).toEqual([true, "y", {}]);
    }
  });

  test.each([
    ["a path with ..", [{ name: "../outside/file" }], 'has ".."'],
    ["a path under a link", [{ name: "l", type: "symlink", linkname: "../outside" }, { name: "l/file" }], "is a link"],
    ["a path under a link that was there", [{ name: "old/file" }], "is a link"],
    [
      "a folder that becomes a link",
      [{ name: "d/x" }, { name: "d", type: "symlink", linkname: "../outside" }],
      "is a folder",
    ],
    ["a hard link to the outside", [{ name: "h", type: "link", linkname: "../outside/file" }], 'has ".."'],
    ["a hard link through a link", [{ name: "h", type: "link", linkname: "old/file" }], "no file of the archive"],
    [
      "a file in the place of a link",
      [{ name: "l", type: "symlink", linkname: "../outside/file" }, { name: "l" }],
      undefined,
    ],
    ["an absolute path", [{ name: "/outside/file" }], undefined],
  ])("%s writes nothing outside the folder", async (_, headers, fault) => {
    const root = folderWith({ "outside/file": "untouched", "inside/x": "" });
    symlinkSync("../outside", join(root, "inside/old"));
    const writing = writeFolder(join(root, "inside"), fromTar(archiveOf(...headers)));
    await (fault ? expect(writing).rejects.toThrow(fault) : writing);
    expect(contentsOf(join(root, "outside"))).toEqual({ file: "untouched" });
    expect(existsSync("/outside")).toBe(false);
  });
});

describe("what a snapshot takes", () => {
  const filesIn = (folder: string) =>
    scanFolder(folder).entries.flatMap(({ type, path }) => (type === "folder" ? [] : path));
  const named = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, ""]));

  test("is what git would add, in a repository's root and in a folder of it", () => {
    const root = folderWith({
      ".gitignore": "*.log\n/top\nbuild/\n!keep.log\ndocs/**/*.pdf\n\\#hash\ntrailing  \nCase\n[ab].tmp\n",
      "src/.gitignore": "!build/\n/local\n*.o\n",
      ...named("a.log", "keep.log", "top", "src/top", "build/x", "src/build/x", "src/build/y.log", "src/build/z.o"),
      ...named("local", "src/local", "src/deep/local", "docs/a/b/c.pdf", "docs/c.txt", "#hash", "trailing", "case"),
      ...named("a.tmp", "c.tmp", "src/private", "...", "src/build.py"),
    });
    const git = (cwd: string, ...args: string[]) =>
      execFileSync("git", args, { cwd, encoding: "utf8", env: { PATH: process.env.PATH }, stdio: "pipe" });
    git(root, "init");
    writeFileSync(join(root, ".git/info/exclude"), "private\n");
    for (const folder of [root, join(root, "src")]) {
      const added = git(folder, "ls-files", "--others", "--exclude-standard", "-z").split("\0").filter(Boolean);
      expect(filesIn(folder).sort()).toEqual(added.sort());
    }
  });

  test(".musterignore leaves out more, and brings back what git leaves out", () => {
    const rules = { ".gitignore": "data/\n*.key\n", ".musterignore": "notes/\n!data/\n.*ignore\n" };
    const root = folderWith({ ...rules, ...named("data/x", "data/a.key", "notes/y", "sub/.git", "z") });
    expect(filesIn(root)).toEqual(["data/x", "z"]);
  });

  test(".musterignore has the last word over a nearer .gitignore, and reaches into an ignored folder", () => {
    const own = "*.csv\n.*ignore\n!/data/sets/small.csv\n!cache/**\n";
    const rules = { ".gitignore": "data/", ".musterignore": own, "sub/.gitignore": "!*.csv", "cache/.gitignore": "*" };
    const files = named("sub/private.csv", "data/sets/small.csv", "data/sets/big", "data/other/x", "cache/a/b");
    expect(filesIn(folderWith({ ...rules, ...files }))).toEqual([
      "cache/.gitignore",
      "cache/a/b",
      "data/sets/small.csv",
    ]);
  });

  test("a folder that its repository ignores is taken when it is named, under the repository's other rules", () => {
    const root = folderWith({ ".gitignore": "out/\n.env\n", ...named(".git/HEAD", "out/[1]/x", "out/[1]/.env") });
    expect(filesIn(join(root, "out/[1]"))).toEqual(["x"]);
  });

  test.each([
    ["CRLF", Buffer.from(".env\r\n.gitignore\r\n")],
    ["a BOM", Buffer.from("\uFEFF.env\n.gitignore")],
    ["UTF-16, as PowerShell writes it", Buffer.from("\uFEFF.env\r\n.gitignore\r\n", "utf16le")],
  ])("rules with %s hold", (_, rules) => {
    expect(filesIn(folderWith({ ".gitignore": rules, ...named(".env", "code") }))).toEqual(["code"]);
  });

  test("a name that is not UTF-8 is refused, and never passed over", () => {
    const root = folderWith();
    writeFileSync(Buffer.concat([Buffer.from(`${root}/caf`), Buffer.of(0xe9)]), readFileSync(import.meta.filename));
    expect(() => scanFolder(root)).toThrow("its name is not UTF-8");
  });
});
