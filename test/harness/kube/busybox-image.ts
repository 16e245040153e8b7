import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEBIAN_ROOT } from "./tools.ts";

/** The image that every real node has. One that it lacks fails to pull, since the node has no route out. */
export const BUSYBOX_IMAGE = "localhost/busybox:test";

export function writeBusyboxImage(folder: string): void {
  // The image is also each pod's sandbox, which must do nothing until it is told to end.
  const config = { Env: ["PATH=/bin"], Cmd: ["sh", "-c", "trap 'exit 0' TERM; sleep 365d & wait"] };
  writeImage(folder, BUSYBOX_IMAGE, config);
}

/** Writes busybox and what `fill` adds to it in the folder, laid out as `docker save` would. */
export function writeImage(folder: string, tag: string, config: object, fill?: (root: string) => void): void {
  const parts = join(folder, tag.replace(/\W/g, "-"));
  const root = join(parts, "root");
  const busybox = join(DEBIAN_ROOT, "bin/busybox");
  for (const path of [join(root, "bin"), join(root, "tmp")]) mkdirSync(path, { recursive: true });
  copyFileSync(busybox, join(root, "bin/busybox"));
  for (const applet of execFileSync(busybox, ["--list"], { encoding: "utf8" }).trim().split("\n")) {
    if (applet !== "busybox") symlinkSync("busybox", join(root, "bin", applet));
  }
  fill?.(root);
  const layer = join(parts, "layer.tar");
  execFileSync("tar", ["--create", "--file", layer, "--owner=0", "--group=0", "--directory", root, "."]);

  const image = {
    os: "linux",
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    config,
    rootfs: { type: "layers", diff_ids: [`sha256:${createHash("sha256").update(readFileSync(layer)).digest("hex")}`] },
  };
  const manifest = [{ Config: "config.json", Layers: ["layer.tar"], RepoTags: [tag] }];
  writeFileSync(join(parts, "config.json"), JSON.stringify(image));
  writeFileSync(join(parts, "manifest.json"), JSON.stringify(manifest));
  const names = ["manifest.json", "config.json", "layer.tar"];
  execFileSync("tar", ["--create", "--file", `${parts}.tar`, "--directory", parts, ...names]);
  rmSync(parts, { recursive: true });
}
