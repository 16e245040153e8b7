import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEBIAN_ROOT } from "./tools.ts";

/** The one image on a real node. Any other fails to pull, since the node has no route out. */
export const BUSYBOX_IMAGE = "localhost/busybox:test";

/** Writes image.tar in the folder, laid out as `docker save` would. */
export function writeBusyboxImage(folder: string): void {
  const parts = join(folder, "image");
  const root = join(folder, "image-root");
  const busybox = join(DEBIAN_ROOT, "bin/busybox");
  for (const path of [parts, join(root, "bin"), join(root, "tmp")]) mkdirSync(path, { recursive: true });
  copyFileSync(busybox, join(root, "bin/busybox"));
  for (const applet of execFileSync(busybox, ["--list"], { encoding: "utf8" }).trim().split("\n")) {
    if (applet !== "busybox") symlinkSync("busybox", join(root, "bin", applet));
  }
  const layer = join(parts, "layer.tar");
  execFileSync("tar", ["--create", "--file", layer, "--directory", root, "."]);

  const config = {
    os: "linux",
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    // The image is also each pod's sandbox, which must do nothing until it is told to end.
    config: { Env: ["PATH=/bin"], Cmd: ["sh", "-c", "trap 'exit 0' TERM; sleep 365d & wait"] },
    rootfs: { type: "layers", diff_ids: [`sha256:${createHash("sha256").update(readFileSync(layer)).digest("hex")}`] },
  };
  const manifest = [{ Config: "config.json", Layers: ["layer.tar"], RepoTags: [BUSYBOX_IMAGE] }];
  writeFileSync(join(parts, "config.json"), JSON.stringify(config));
  writeFileSync(join(parts, "manifest.json"), JSON.stringify(manifest));
  const names = ["manifest.json", "config.json", "layer.tar"];
  execFileSync("tar", ["--create", "--file", join(folder, "image.tar"), "--directory", parts, ...names]);
}
