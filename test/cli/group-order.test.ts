// A job whose groups wait for each other, as real processes.
import { expect, test } from "vitest";
import { task, template, volcanoJob, yaml } from "../formats/convert.ts";
import { installation } from "../harness/muster.ts";

test("on local a group starts after the one that it waits for, and is restarted alone", async () => {
  const muster = installation();
  const running = (script: string) => template({ command: ["sh", "-c", script] }, { restartPolicy: "OnFailure" });
  const policies = [{ event: "TaskCompleted", action: "CompleteJob" }];
  const tasks = [
    task("client", 1, { policies, dependsOn: { name: ["server"] }, template: running("[ $MUSTER_ATTEMPT = 2 ]") }),
    task("server", 1, { template: running("exec sleep 600") }),
  ];
  const id = await muster.ok(["submit", "--wait", "--cluster", "local", "-"], { input: yaml(volcanoJob({ tasks })) });
  const { items } = await (await muster.client()).list("events", { job: id, kind: "Task" });
  const starts = items.filter(({ event }) => event === "Bound").map(({ name, attempt }) => `${name}#${attempt}`);
  expect(starts.reverse()).toEqual(["server-0#1", "client-0#1", "client-0#2"]);
  expect(await muster.ok(["describe", "job", id])).toMatch(
    /WAITS FOR +POLICIES.*\n +client .* server +failed: restartTask x100;/,
  );
});
