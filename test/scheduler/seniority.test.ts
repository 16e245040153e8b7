import { expect, test } from "vitest";
import { Session } from "./session.ts";

/** Ada uses 6 of 8 cpu for good and asks for more, while Bob's jobs follow each other. Returns what starts, in order. */
function starts(ada: string, bob: string, wanted: string) {
  const session = new Session();
  const started: string[] = [];
  const tick = () => started.push(...session.run("tick").flatMap((line) => /^(\w+): /.exec(line)?.[1] ?? []));
  for (const line of [
    "node n {cpu: 8}",
    "queue default {preemption: none}",
    `submit service {${ada}, cpu: 6, endless: true}`,
  ])
    session.run(line);
  session.run("tick");
  session.run(`submit bob1..2 {${bob}, cpu: 1}`);
  session.run(`submit ada {${ada}, ${wanted}}`);
  session.run(`submit bob3..200 {${bob}, cpu: 1}`);
  tick();
  for (let at = 0; at < 100; at++) {
    session.run("wait 10m");
    session.run(`finish ${started[at]} {tasks: 1}`);
    tick();
  }
  return started;
}

test.each([
  ["user", "user: ada", "user: bob", "cpu: 1"],
  ["user, for a job that needs a reservation", "user: ada", "user: bob", "cpu: 2"],
  ["queue", "queue: a", "queue: b", "cpu: 1"],
])("a job is not overtaken for ever because of the lasting share of its %s", (_, ada, bob, wanted) => {
  const position = starts(ada, bob, wanted).indexOf("ada");
  expect(position).toBeGreaterThan(10);
  expect(position).toBeLessThan(25);
});

test("age takes one start in 20 from fair share, and none from a higher priority", () => {
  const ofAda = (bob: string) =>
    starts("user: ada", bob, "n: 50, min: 0, cpu: 1").filter((job) => job === "ada").length;
  expect([ofAda("user: bob"), ofAda("user: bob, priority: 1")]).toEqual([5, 0]);
});
