// The commands for jobs that also take a swarm's name.
import { expect, test } from "vitest";
import { ADA } from "../rig.ts";
import { type SwarmRig, swarm, swarmRig } from "./workers.ts";

async function exec(muster: SwarmRig, task?: string) {
  const start = await muster.control.commands.exec(ADA, "cameras", { task });
  void start(["true"], { input: [], output() {}, signal: new AbortController().signal });
  await muster.clock.advance();
}

test("exec reaches the member that is named, or else the first, whatever their templates", async () => {
  const muster = await swarmRig(3);
  for (const command of ["v1", "v2"]) {
    await muster.apply(swarm({ replicas: 3, template: { command: [command] } }));
    await muster.live(10);
  }
  await muster.apply(swarm({ replicas: 3, template: { command: ["v3"] } }));
  await exec(muster);
  await exec(muster, "member-2");
  const { id } = (await muster.control.reads.swarm(ADA, "cameras")).metadata;
  const { items } = await muster.control.reads.events(ADA, { job: id, kind: "Task", limit: 2 });
  expect(muster.workers.commands).toHaveLength(2);
  expect(items).toMatchObject([
    { event: "Exec", name: "member-2" },
    { event: "Exec", name: "member-0" },
  ]);
});

test("exec and kill say why a member does not run", async () => {
  const muster = await swarmRig(2);
  await muster.apply(swarm({ replicas: 3 }));
  await muster.finish("swarm/cameras", { exitCode: 7 }, [0, 1]);
  for (const [task, message] of [
    ["member-1", "member-1 of swarm cameras is not running: exited with code 7; it starts again in 1s"],
    ["member-3", 'swarm cameras has no member "member-3"; it has member-0 to member-2'],
  ]) {
    await expect(exec(muster, task)).rejects.toThrow(message);
    await expect(muster.act("kill", "cameras", task)).rejects.toThrow(message);
  }
  await muster.scale(0);
  await expect(exec(muster)).rejects.toThrow("swarm cameras has no running member: it has no members");
});

test("explain gives the swarm's own reason", async () => {
  const muster = await swarmRig(1);
  muster.workers.passes = () => false;
  await muster.apply(swarm({ template: { ready: { command: ["false"] } } }));
  expect(await muster.control.reads.explain(ADA, "cameras")).toMatchObject({
    reason: "NotReady",
    message: "0 of 1 member ready; member-0: it has not passed its ready probe",
  });
});
