import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeImage } from "./busybox-image.ts";
import { SSH_ROOT } from "./tools.ts";

export const SSH_IMAGE = "localhost/ssh:test";
/** From OpenSSH 9.8 on, the server is several programs. */
const SERVER_PARTS = ["usr/lib/openssh/sshd-session", "usr/lib/openssh/sshd-auth"];

/**
 * Busybox with OpenSSH's server and client, and the users root and `user` (1000). The server has its default settings,
 * StrictModes among them, and no host key: make one with `ssh-keygen`.
 */
export function writeSshImage(folder: string): void {
  writeImage(folder, SSH_IMAGE, { Env: ["PATH=/bin:/usr/bin"] }, (root) => {
    const copy = (from: string, to = from) => cpSync(from, join(root, to), { dereference: true });
    const programs = ["usr/bin/ssh", "usr/bin/ssh-keygen", "usr/sbin/sshd", ...SERVER_PARTS];
    for (const program of programs.filter((path) => existsSync(join(SSH_ROOT, path)))) {
      copy(join(SSH_ROOT, program), program);
      const linked = execFileSync("ldd", [join(SSH_ROOT, program)], { encoding: "utf8" });
      for (const library of linked.match(/\/\S+/g)) copy(library);
    }
    const users = [
      "root:*:0:0::/root:/bin/sh",
      "sshd:*:100:100::/run/sshd:/bin/false",
      "user:*:1000:1000::/home/user:/bin/sh",
    ];
    const files = { "etc/passwd": `${users.join("\n")}\n`, "etc/ssh/sshd_config": "" };
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
    for (const path of ["root", "home/user", "run/sshd"]) mkdirSync(join(root, path), { recursive: true });
  });
}
