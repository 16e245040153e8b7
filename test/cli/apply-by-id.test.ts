import { afterAll, expect, test } from "vitest";
import { Installation } from "../harness/muster.ts";
import { shell, until } from "./jobs.ts";

const muster = new Installation();
afterAll(() => muster.cleanup());

const start = (name: string) => muster.ok(shell(until("never"), "-d", "--name", name, "--time-limit=20m"));
const exported = (id: string) => muster.ok(["get", "job", id, "-o", "yaml"]);
const limitOf = async (id: string) => (await muster.json(["get", "job", id])).spec.timeLimit;
const apply = (input: string) =>
  muster.run(["apply", "-"], { input: input.replaceAll("timeLimit: 20m", "timeLimit: 9h") });

test("apply changes the jobs that the ids name, and not a newer one of their name", async () => {
  const ids = [await start("train"), await start("train"), await start("train")];
  expect(await apply(`${await exported(ids[0])}\n---\n${await exported(ids[1])}`)).toMatchObject({ code: 0 });
  expect(await Promise.all(ids.map(limitOf))).toEqual(["9h", "9h", "20m"]);
});

test("an id that has gone, or another job's, changes nothing", async () => {
  const [deleted, kept] = [await start("tune"), await start("tune")];
  const text = await exported(deleted);
  expect((await apply(text.replace("name: tune", "name: other"))).stderr).toContain("is called tune");
  await muster.ok(["cancel", deleted]);
  await muster.run(["wait", deleted]);
  await muster.ok(["delete", "job", deleted]);
  expect((await apply(text)).stderr).toContain(`no job has the id "${deleted}"`);
  expect(await limitOf(kept)).toBe("20m");
});
