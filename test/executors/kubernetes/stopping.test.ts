import { execFileSync } from "node:child_process";
import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeImage } from "../../harness/kube/busybox-image.ts";
import { ControlPlane, RealNode } from "../../harness/kube/index.ts";
import { describeOnRealNode } from "../../harness/kube/suites.ts";
import { checkWrapper, WRAPPER_CASES } from "../wrapper-cases.ts";
import { HOUR_MS, type KubeDriver, KubeSite } from "./site.ts";

/** What /bin/sh is in each image, as in Alpine, Debian and Red Hat. */
const SHELLS = ["busybox", "dash", "bash", "none"];
const imageWith = (shell: string) => `localhost/sh-${shell}:test`;
const IDLE = "echo ready; while :; do sleep 1 & wait; done";

function writeImages(folder: string) {
  for (const shell of SHELLS) {
    writeImage(folder, imageWith(shell), { Env: ["PATH=/bin"] }, (root) => {
      for (const name of ["bash", "dash", "timeout", "setsid", "env"]) {
        const path = execFileSync("sh", ["-c", 'command -v "$0"', name], { encoding: "utf8" }).trim();
        const copy = (from: string, to = from) => cpSync(from, join(root, to), { dereference: true });
        rmSync(join(root, "bin", name), { force: true });
        copy(path, `bin/${name}`);
        for (const library of execFileSync("ldd", [path], { encoding: "utf8" }).match(/\/\S+/g)) copy(library);
      }
      rmSync(join(root, "bin/sh"));
      if (shell !== "none") symlinkSync(shell, join(root, "bin/sh"));
    });
  }
}

describeOnRealNode("stopping a pod", () => {
  let plane: ControlPlane;
  let site: KubeSite;
  let driver: KubeDriver;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    await RealNode.start(plane, {}, writeImages);
    site = await KubeSite.open(plane);
    driver = await site.connect();
  });
  afterAll(async () => {
    await site?.destroy();
    await plane?.stop();
  });

  const stop = async (command: string[], fields: object) => {
    const task = await driver.start(command, fields);
    await driver.printed(task, "ready");
    await driver.executor.stop(task, HOUR_MS);
    return { exitCode: (await driver.ended(task)).exitCode, output: await driver.output(task, true) };
  };

  // Each shell runs the hook for a third of the cases.
  test.each(SHELLS.slice(0, 3))(
    "where sh is %s, a program under a wrapper gets SIGTERM once, and saves with its worker alive",
    async (shell) => {
      const cases = Object.values(WRAPPER_CASES).filter((_, at) => SHELLS[at % 3] === shell);
      const fields = { image: imageWith(shell), workingDir: "/tmp" };
      await Promise.all(cases.map((wrapping) => checkWrapper(driver, wrapping, fields)));
    },
  );

  test("a command with no handler ends at once", async () => {
    const command = ["sh", "-c", "echo ready; exec sleep 600"];
    expect(await stop(command, { gracePeriodMs: HOUR_MS })).toEqual({ exitCode: 143, output: "ready\n" });
  });

  test("a command that a signal ends has 128 plus its number", async () => {
    expect((await driver.run("kill -34 $$; exit 0")).end.exitCode).toBe(162);
  });

  test("in an image with no /bin/sh, the command gets SIGTERM", async () => {
    const command = ["dash", "-c", `trap 'echo saved; exit 3' TERM; ${IDLE}`];
    expect(await stop(command, { image: imageWith("none") })).toEqual({ exitCode: 3, output: "ready\nsaved\n" });
  });

  test("a template's own preStop hook runs, and finds its command as PID 1", async () => {
    const lifecycle = { preStop: { exec: { command: ["sh", "-c", "echo hook > /proc/1/fd/1"] } } };
    const podTemplate = { spec: { containers: [{ name: "main", lifecycle }] } };
    const command = ["sh", "-c", `trap 'echo saved; exit 3' TERM; ${IDLE}`];
    expect(await stop(command, { podTemplate })).toEqual({ exitCode: 3, output: "ready\nhook\nsaved\n" });
  });

  test("a template can keep its command as PID 1", async () => {
    const podTemplate = { spec: { shareProcessNamespace: false } };
    expect((await driver.run("echo $$", { podTemplate })).output).toBe("1\n");
  });

  test("a postStart hook is kept, and the processes of another container are not taken for the task's", async () => {
    const lifecycle = { postStart: { exec: { command: ["touch", "/tmp/hooked"] } } };
    const sidecar = {
      name: "sidecar",
      image: imageWith("dash"),
      restartPolicy: "Always",
      command: ["sh", "-c", `trap exit TERM; ${IDLE}`],
    };
    const podTemplate = { spec: { containers: [{ name: "main", lifecycle }], initContainers: [sidecar] } };
    const program = `trap "echo saved; exit" TERM; until [ -e /tmp/hooked ]; do sleep 0.02; done; ${IDLE}`;
    const command = ["sh", "-c", `sh -c '${program}'; echo after`];
    expect(await stop(command, { podTemplate })).toEqual({ exitCode: 143, output: "ready\nsaved\n" });
  });
});
