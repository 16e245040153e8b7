import { expect } from "vitest";
import type { TaskLaunch } from "../../src/executors/contract.ts";
import type { Driver } from "./harness.ts";

/** It has a worker, counts its signals, and takes a while to save, for which it needs the worker. */
const TRAIN = `
  terms=0
  trap 'terms=$((terms + 1))' TERM
  sleep 600 > /dev/null 2>&1 &
  worker=$!
  echo > started.$1
  while [ $terms = 0 ]; do sleep 0.02 & wait $!; done
  for step in $(seq \${2:-10}); do sleep 0.02 & wait $!; done
  grep -q '^State:.[RSD]' /proc/$worker/status && echo "$1 saved after $terms"
  kill $worker
  exit \${3:-0}`;

/** As torchrun does, it signals each rank's process group when it is stopped, and when a rank fails. */
const TORCHRUN = `
  stop() { kill -- -$slow -$quick 2> /dev/null; echo launcher stopped; exit 1; }
  trap stop TERM
  setsid ./program train a 30 & slow=$!
  setsid ./program train b 1 1 & quick=$!
  wait $quick
  sleep 0.3
  stop`;

/** Its rank says whether the launcher was paused when the rank was told to end. */
const ELASTIC_GUEST = `
  trap 'echo launcher stopped; exit 1' TERM
  ./program -c 'trap "grep -o stopped /proc/$PPID/status; exit" TERM; : > started.a; while :; do sleep 0.02 & wait $!; done' &
  while :; do wait; done`;

const FILES = {
  "torch.distributed.run": ELASTIC_GUEST,
  train: TRAIN,
  torchrun: TORCHRUN,
  "trapping.sh": "#!/bin/bash\ntrap 'echo inner cleanup; exit 4' TERM\n./program train a\necho after",
  // It has no handler for SIGTERM, and prints its command's output at the end.
  conda: 'shift; captured=$("$@"); echo "$captured"',
};

/** Shells are told by their names, so these two are programs. */
const SET_UP = `cd "$(mktemp -d "$PWD/case.XXXXXX")"
  for name in program python3; do ln -s "$(command -v dash)" $name; done
  ${Object.keys(FILES)
    .map((name, at) => `printf '%s\\n' "$FILE_${at}" > ${name}`)
    .join("; ")}
  chmod +x trapping.sh
  (for name in $NAMES; do until [ -e started.$name ]; do sleep 0.02; done; done; echo ready) &
  exec "$@"`;

interface Case {
  variables?: Record<string, string>;
  readonly command: readonly string[];
  /** The lines that are printed from the stop on. */
  readonly lines: readonly string[];
  readonly exitCode: number;
  /** Of the programs that must have started. */
  readonly names?: string;
  readonly gracePeriodMs?: number;
}

const RUN = "./program train a";
const SAVED = "a saved after 1";
const under = (shell: string, script: string, exitCode: number, ...lines: string[]): Case => ({
  command: [shell, "-c", script],
  exitCode,
  lines,
});

/** They need bash, dash, setsid, timeout and GNU env. */
export const WRAPPER_CASES: Readonly<Record<string, Case>> = {
  "no wrapper": { command: RUN.split(" "), exitCode: 0, lines: [SAVED] },
  "sh, which does not go on to its next command": under("sh", `${RUN} && echo published`, 143, SAVED),
  "a trap": under("bash", `trap 'echo cleanup; exit 3' TERM; ${RUN}; echo after`, 3, SAVED, "cleanup"),
  "a trap on EXIT, which waits for the save": under(
    "bash",
    `trap 'echo cleanup' EXIT; ${RUN}; :`,
    143,
    SAVED,
    "cleanup",
  ),
  "a trap that forwards": under(
    "sh",
    `trap 'kill $! 2>&-; wait; echo cleanup; exit 3' TERM; ${RUN} & wait`,
    3,
    SAVED,
    "cleanup",
  ),
  "a trap that forwards and exits": under("bash", `trap 'kill $! 2>&-; exit 3' TERM; ${RUN} & wait`, 3, SAVED),
  "a trap that only waits": under("bash", `trap 'wait; exit 3' TERM; ${RUN} & wait`, 3, SAVED),
  "a trap that signals its group": under("bash", `trap 'trap "" TERM; kill 0; exit 3' TERM; ${RUN} & wait`, 3, SAVED),
  "a trap behind a long sleep": under(
    "bash",
    `trap 'echo cleanup; exit 3' TERM; ${RUN} & sleep 600`,
    3,
    SAVED,
    "cleanup",
  ),
  "a trap that stops its job by another signal": under(
    "sh",
    `trap 'kill -USR1 $!; wait $!; exit 3' TERM
     ./program -c 'trap "echo told; exit" USR1; echo > started.a; while :; do sleep 0.02; done' & wait`,
    3,
    "told",
  ),
  "a trap whose job has every signal blocked, as it has around a fork": under(
    "sh",
    `trap 'kill -KILL $! && echo cleanup; exit 3' TERM
     env --block-signal ./program -c 'echo > started.a; while :; do :; done' & wait`,
    3,
    "cleanup",
  ),
  "a shell with job control": under("bash", `set -m; trap 'exit 3' TERM; sh -c '${RUN}; echo after'; :`, 3, SAVED),
  "nested wrappers and a script": under(
    "bash",
    "trap 'echo outer cleanup; exit 3' TERM; env A=b sh -c './trapping.sh; echo after'; echo after",
    3,
    SAVED,
    "inner cleanup",
    "outer cleanup",
  ),
  "a pipeline": under("sh", `${RUN} | cat | tee log`, 143, SAVED),
  "a pipeline that ends in a loop": under(
    "sh",
    `${RUN} | while read -r line; do echo "> $line"; done`,
    143,
    `> ${SAVED}`,
  ),
  "a pipeline whose reader handles SIGTERM": under(
    "sh",
    `${RUN} | ./program -c 'trap exit TERM; while read -r line; do echo "$line"; done'`,
    143,
    SAVED,
  ),
  "a pipeline that feeds it": under("sh", `sleep 600 | ${RUN}`, 143, SAVED),
  "a pipeline whose writer never ends": {
    ...under("sh", `./program -c 'trap "" TERM; sleep 600' | ${RUN}`, 137, SAVED),
    gracePeriodMs: 10_000,
  },
  "a shell that logs through tee": under(
    "bash",
    `exec > >(tee log); trap 'echo cleanup; sleep 0.2; exit 3' TERM; ${RUN}; :`,
    3,
    SAVED,
    "cleanup",
  ),
  "a shell with two programs": {
    ...under("sh", `./program train b 40 & ${RUN}; echo after`, 143, SAVED, "b saved after 1"),
    names: "a b",
  },
  timeout: { command: ["timeout", "600", ...RUN.split(" ")], exitCode: 0, lines: [SAVED] },
  "timeout in a script": under("bash", "timeout 600 ./trapping.sh; echo after", 143, SAVED, "inner cleanup"),
  "conda run": { command: ["./python3", "conda", "run", ...RUN.split(" ")], exitCode: 0, lines: [SAVED] },
  "a program with no handler": under("./program", `${RUN}; echo after`, 143, SAVED),
  "a program whose helper ends only after it": under(
    "./program",
    `./program -c 'trap "" TERM; while grep -q "^State:.[RSDT]" /proc/$PPID/status; do sleep 0.02; done 2>/dev/null' &
     ${RUN}; echo after`,
    143,
    SAVED,
  ),
  torchrun: {
    command: ["./python3", "-u", "torchrun"],
    exitCode: 1,
    lines: ["b saved after 1", SAVED, "launcher stopped"],
    names: "a b",
  },
  "torchrun in another's elastic rendezvous": {
    command: ["./python3", "-u", "torch.distributed.run"],
    variables: { PET_RDZV_CONF: "is_host=0,read_timeout=300" },
    exitCode: 1,
    lines: ["stopped", "launcher stopped"],
  },
};

export async function checkWrapper(driver: Driver, wrapping: Case, fields: Partial<TaskLaunch> = {}) {
  const { command, lines, exitCode, names = "a", gracePeriodMs = 600_000 } = wrapping;
  const files = Object.fromEntries(Object.values(FILES).map((text, at) => [`FILE_${at}`, text]));
  const env = { ...files, ...wrapping.variables, NAMES: names };
  const task = await driver.start(["sh", "-c", SET_UP, "sh", ...command], { env, gracePeriodMs, ...fields });
  await driver.printed(task, "ready");
  await driver.executor.stop(task, gracePeriodMs);
  const end = await driver.ended(task);
  const printed = (await driver.output(task, true)).split("\n").filter((line) => !/^$|Terminated/.test(line));
  expect({ printed, exitCode: end.exitCode }, command.join(" ")).toEqual({ printed: ["ready", ...lines], exitCode });
}
