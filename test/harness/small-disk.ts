import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmdirSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function whyNoSmallDisk(): string | undefined {
  const { status } = spawnSync("unshare", ["--mount", "mount", "-t", "tmpfs", "tmpfs", tmpdir()]);
  return status === 0 ? undefined : "mounting a tmpfs needs root on Linux";
}

/** A real file system that is small enough to fill. */
export class SmallDisk {
  readonly path = mkdtempSync(join(tmpdir(), "muster-disk-"));

  constructor(mebibytes: number, ...options: string[]) {
    execFileSync("mount", ["-t", "tmpfs", "-o", [`size=${mebibytes}m`, ...options].join(), "tmpfs", this.path]);
  }

  get freeBytes(): number {
    const { bavail, bsize } = statfsSync(this.path);
    return bavail * bsize;
  }

  /** Takes all but so many bytes of the room that is left. */
  fill(leaving = 0): void {
    appendFileSync(join(this.path, "ballast"), Buffer.alloc(this.freeBytes - leaving));
  }

  remove(): void {
    execFileSync("umount", ["--lazy", this.path]);
    rmdirSync(this.path);
  }
}
