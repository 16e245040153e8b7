import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeImage } from "./busybox-image.ts";

/** It has no shell and no tar, only `/cp` and `/sleep`, and its user is not root. */
export const BARE_IMAGE = "localhost/bare:test";
/** It has this machine's own sh, tar and C library, as Debian's images do, and its user is not root. */
export const GNU_IMAGE = "localhost/gnu:test";

/** Programs from conda-forge expect these of the system. */
const BESIDE_LIBC = ["libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libresolv.so.2"];

export function writeFileImages(folder: string): void {
  writeImage(folder, BARE_IMAGE, { User: "1000:1000" }, (root) => {
    // Busybox acts as the program that it is named after.
    cpSync(join(root, "bin/busybox"), join(root, "cp"));
    renameSync(join(root, "bin/busybox"), join(root, "sleep"));
    rmSync(join(root, "bin"), { recursive: true });
  });
  writeImage(folder, GNU_IMAGE, { Env: ["PATH=/bin"], User: "1000:1000", WorkingDir: "/etc" }, (root) => {
    const copy = (path: string) => cpSync(path, join(root, path), { dereference: true });
    for (const program of ["/bin/sh", "/bin/tar"]) {
      rmSync(join(root, program));
      copy(program);
      const libraries = execFileSync("ldd", [program], { encoding: "utf8" }).match(/\/\S+/g);
      const home = dirname(libraries.find((path) => path.includes("libc.so")));
      for (const path of [...libraries, ...BESIDE_LIBC.map((name) => join(home, name))].filter(existsSync)) copy(path);
    }
    mkdirSync(join(root, "etc"));
  });
}
