import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createProgram } from "../../src/cli/program.ts";
import { CLI, Installation, installation } from "../harness/muster.ts";
import { shell } from "./jobs.ts";

test.each([
  ["", "Usage: muster"],
  ["sumbit", "Did you mean submit?"],
  ["run", "missing required argument 'command'"],
  ["run --cpus 1 true", "Did you mean --cpu?"],
  ["run -n 0 true", "Expected 1 or more"],
  ["run -n 2 --array 2 true", "cannot be used with"],
  ["run --parallelism 2 true", "--parallelism is for --array"],
  ["run -it -n 2", "cannot be used with"],
  ["run -t --detach", "cannot be used with"],
  ["run --label a true", 'write "a" as KEY=VALUE'],
  ["run --env NOT_SET_ANYWHERE true", "is not set here"],
  ["get jbos", 'did you mean "jobs"?'],
  ["get queues --state open", "queues have no filter --state"],
  ["get jobs -o xml", "Allowed choices are json, yaml, wide"],
  ["cancel", "name a job to cancel"],
  ["cancel --queue=", "It is empty"],
  ["cancel train --state queued", "not both"],
  ["wait train --timeout 90", "has no unit"],
  ["serve --listen 8080", "HOST:PORT"],
  ["serve --scheduler-name a", "--scheduler-name: needs a kubeconfig"],
  ["serve --topology rack=a", "--topology: needs a kubeconfig"],
  ["serve --topology rack", "Expected NAME=LABEL"],
  ["run --topology rack:hard true", 'write "required" or "preferred"'],
  ["run --sub-groups rack true", "as SIZE:LEVEL"],
  ["run --volume scratch true", "write NAME:SIZE:/PATH, or CLAIM:/PATH[:ro]"],
  ["run --volume ./data:/data true", "is a folder of this machine"],
  ["submit --dry-run --wait job.yaml", "cannot be used with"],
  ["cluster add east", 'See "muster cluster add --help"'],
  ["node", "Usage: muster node"],
  ["node label local disk", 'write "disk" as KEY=VALUE'],
  ["simulate log --seed 1", "--seed is for --fill"],
  ["simulate log --fill 130", "such as 1.3"],
  ["simulate log --order lifo", "fifo, responsive"],
  ["login example", "is not a server's URL"],
])("muster %s is wrong usage, and starts no server", async (line, message) => {
  const muster = installation();
  const result = await muster.run(line.split(" ").filter(Boolean), { env: { KUBERNETES_SERVICE_HOST: undefined } });
  expect(result).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(existsSync(muster.home.dir)).toBe(false);
});

test("help goes to standard output, with examples", async () => {
  const result = await installation().run(["run", "--help"]);
  expect(result).toEqual({ code: 0, stdout: expect.stringMatching(/--array.*Examples:/s), stderr: "" });
});

test("the reference has every command and flag", () => {
  const reference = readFileSync(new URL("../../docs/commands.md", import.meta.url), "utf8");
  const program = createProgram();
  const help = program.createHelp();
  const wordsOf = (command, typed) => [
    typed,
    ...help.visibleOptions(command).map(({ long }) => long),
    ...help
      .visibleCommands(command)
      .filter((each) => each.name() !== "help")
      .flatMap((each) => wordsOf(each, `${typed} ${each.name()}`)),
  ];
  const words = wordsOf(program, "muster");
  expect(words.filter((word) => !new RegExp(`${word}(?![\\w-])`).test(reference))).toEqual([]);
});

/** Each prints what the shell would offer for the line in $LINE. */
const SHELLS = {
  bash: `eval "$(muster completion bash)"
    read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
    _muster muster "\${COMP_WORDS[COMP_CWORD]}"; printf '%s\\n' "\${COMPREPLY[@]}"`,
  zsh: `compdef() { :; }; compadd() { print -l -- \${(M)\${(P)2}:#$words[CURRENT]*}; }
    eval "$(muster completion zsh)"; words=(\${=LINE}); CURRENT=$#words; _muster`,
  fish: 'muster completion fish | source; complete --do-complete "$LINE"',
};

describe("completion", () => {
  const muster = new Installation();
  afterAll(() => muster.cleanup());
  beforeAll(async () => {
    chmodSync(muster.write("bin/muster", `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"`), 0o755);
    await muster.ok(shell("true", "-d", "--name=train"));
  });

  describe.each(Object.entries(SHELLS))("in %s", (name, script) => {
    test.skipIf(process.env.CI !== "true" && spawnSync(name, ["--version"]).error).each([
      ["muster sub", "submit"],
      ["muster get cl", "clusters"],
      ["muster run --time", "--time-limit"],
      ["muster run --queue def", "default"],
      ["muster describe job tr", "train"],
      ["muster exec -it tr", "train"],
      ["muster node dr", "drain"],
      ["muster node drain lo", "local"],
      ["muster cluster add east --auto", "--autoscaling"],
      ["muster logs --attempt 1 tr", "train"],
    ])("%s becomes %s", async (line, word) => {
      const env = { LINE: line, PATH: `${muster.dir}/bin:${process.env.PATH}` };
      expect((await muster.spawnProgram(name, ["-c", script], { env }).result).stdout).toBe(`${word}\n`);
    });
  });

  test("starts no server", async () => {
    const fresh = installation();
    expect(await fresh.ok(["__complete", "--", "logs", ""])).toBe("");
    expect(existsSync(fresh.home.dir)).toBe(false);
  });
});
