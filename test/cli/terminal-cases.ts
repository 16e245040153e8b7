import { expect } from "vitest";
import type { Installation } from "../harness/muster.ts";
import { Person } from "../harness/terminal.ts";

/** What a person does in a shell, on any executor. Each awaited text differs from what was typed, which is echoed. */
export async function useShell(muster: Installation, args: string[], jobName: string) {
  const person = new Person(muster, args);
  await person.seesPrompt();
  person.type('echo "in $MUSTER_JOB_NAME"; [ -t 0 ] && [ -t 1 ] && echo "é $((6 * 7))"\r');
  await person.sees(`in ${jobName}\r\né 42\r\n`);

  const awaitSize = (size: string) =>
    `until [ "$(stty size)" = "${size}" ]; do sleep 0.05; done; echo "is $(stty size)"\r`;
  person.type(awaitSize("30 100"));
  await person.sees("is 30 100");
  person.resize(132, 50);
  person.type(awaitSize("50 132"));
  await person.sees("is 50 132");

  person.type("sh -c 'echo \"nap $((1 + 1))\"; exec sleep 600'\r");
  await person.sees("nap 2");
  person.type("\x03");
  await person.seesPrompt();
  person.type('echo "woken by $?"\r');
  await person.sees("woken by 130");

  // An editor moves down with a bare line feed.
  person.type("stty -opost; printf 'a\\nb'; stty opost; exit 7\r");
  await person.sees("a\nb");
  expect(await person.outcome()).toEqual({ code: 7, isRestored: true });
}

/** `run -it` gives a shell, and the job has ended with it when `run` returns. */
export async function runShell(muster: Installation, ...flags: string[]) {
  await useShell(muster, ["run", "-it", "--name=visit", "--cpu=0.01", ...flags], "visit");
  const { status } = await (await muster.client()).get("jobs", "visit");
  expect(status).toMatchObject({ state: "Failed", exitCode: 7, tasks: { Failed: 1 } });
}
