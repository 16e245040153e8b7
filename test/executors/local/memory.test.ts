import { expect, test } from "vitest";
import { toAmounts } from "../../../src/model/resources.ts";
import { isAlive, localSite, pidsIn } from "./site.ts";

const hold = (mebibytes: number, ms: number) =>
  `"${process.execPath}" -e 'const b = Buffer.alloc(${mebibytes} << 20, 1); setTimeout(() => b[0], ${ms})'`;

test("a task is killed when its processes together pass the memory limit", async () => {
  const driver = await localSite().connect();
  const { end, output } = await driver.run(`for i in 1 2 3; do ${hold(80, 600_000)} & echo $!; done; wait`, {
    resources: toAmounts({ memory: "200Mi" }),
  });
  expect(end).toMatchObject({ reason: "OOMKilled", exitCode: 137 });
  expect(end.message).toMatch(/^it used [\d.]+Mi of memory, and its limit is 200Mi$/);
  expect(pidsIn(output).filter(isAlive)).toEqual([]);
});

test("a task within its limit runs on, however many threads it has", async () => {
  const driver = await localSite().connect();
  const { end } = await driver.run(hold(100, 1_200), { resources: toAmounts({ memory: "200Mi" }) });
  expect(end.exitCode).toBe(0);
});

test.runIf(process.platform === "linux")("pages that forked workers share count once", async () => {
  const driver = await localSite().connect();
  const script = "big=$(head -c 20000000 /dev/zero | tr '\\0' x); for i in $(seq 20); do (sleep 1.5; :) & done; wait";
  const { end } = await driver.run(script, { resources: toAmounts({ memory: "200Mi" }) });
  expect(end.exitCode).toBe(0);
});
