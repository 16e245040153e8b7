import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { writeImage } from "../harness/kube/busybox-image.ts";

const PROJECT = fileURLToPath(new URL("../../", import.meta.url));
export const IMAGE = { repository: "localhost/muster", tag: "test" };

/**
 * What the Dockerfile makes, as nearly as can be with no engine: the built package without its development
 * dependencies, and the Dockerfile's own user, variables and entry point. Busybox and this Node stand in for its base.
 */
export function writeMusterImage(folder: string): void {
  const dockerfile = readFileSync(join(PROJECT, "Dockerfile"), "utf8");
  const said = (instruction: string) => new RegExp(`^${instruction} (.*)`, "m").exec(dockerfile)[1];
  const config = {
    Env: ["PATH=/usr/local/bin:/bin", ...said("ENV").split(" ")],
    User: said("USER"),
    Entrypoint: JSON.parse(said("ENTRYPOINT")),
  };
  writeImage(folder, `${IMAGE.repository}:${IMAGE.tag}`, config, (root) => {
    const copy = (from: string, to = from) => cpSync(from, join(root, to), { recursive: true, dereference: true });
    copy(process.execPath, "usr/local/bin/node");
    const sqlite = join(PROJECT, `node_modules/@libsql/linux-${process.arch}-gnu/index.node`);
    for (const program of [process.execPath, sqlite]) {
      for (const library of execFileSync("ldd", [program], { encoding: "utf8" }).match(/\/\S+/g)) copy(library);
    }
    mkdirSync(join(root, "usr/bin"));
    symlinkSync("/bin/busybox", join(root, "usr/bin/env"));

    const { packages } = JSON.parse(readFileSync(join(PROJECT, "package-lock.json"), "utf8"));
    const needed = Object.keys(packages).filter((path) => path && !packages[path].dev && existsSync(PROJECT + path));
    for (const path of ["package.json", "dist", ...needed]) copy(PROJECT + path, `opt/muster/${path}`);
    const [, target, link] = /ln -s (\S+) (\S+)/.exec(dockerfile);
    symlinkSync(target, join(root, link));
  });
}
