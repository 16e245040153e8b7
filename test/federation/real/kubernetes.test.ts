import { expect, test } from "vitest";
import { BUSYBOX_IMAGE } from "../../harness/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { installation } from "../../harness/muster.ts";
import { sharedPlane, site } from "../../kubernetes/site.ts";

describeOnControlPlane("three real servers, one of them on Kubernetes", () => {
  const plane = sharedPlane();

  test("start nothing while a member is full, and then run a joint job", async () => {
    const [host, lab] = [installation(), installation()];
    const hospital = await site(plane(), 2);
    const local = { metadata: { name: "local" }, spec: { executor: "local", options: { capacity: { cpu: 1 } } } };
    await Promise.all([
      host.serve(["--party", "host", "--config", host.write("config.yaml", "jointLease: 1s")]),
      lab.serve(["--config", lab.write("config.yaml", JSON.stringify({ clusters: [local] }))]),
      hospital.connect(),
    ]);
    await lab.ok(["link", "join", "--allow-local", "--share-logs", await host.ok(["link", "invite", "lab"])]);
    // As PowerShell's ">" saves it.
    const input = Buffer.from(`\uFEFF${await host.ok(["link", "invite", "hospital"])}\r\n`, "utf16le");
    await hospital.muster.ok(["link", "join", "-"], { input });
    await lab.ok(["run", "--detach", "--name", "own", "--", "sleep", "600"]);

    const command = ["sh", "-c", 'echo "rank $RANK of $WORLD_SIZE"'];
    const groups = [
      { name: "server", command },
      { name: "ward", party: "hospital", replicas: 2, image: BUSYBOX_IMAGE, command },
      { name: "spare", party: "lab", command },
    ];
    const id = await host.ok([
      "submit",
      host.write("job.json", JSON.stringify({ metadata: { name: "train" }, spec: { groups } })),
    ]);
    for (const member of [lab, hospital.muster])
      await expect.poll(() => member.run(["approve", id])).toMatchObject({ code: 0 });

    const client = await host.client();
    await expect
      .poll(() => client.explain(id))
      .toMatchObject({
        state: "Accepted",
        message: "waits for lab to hold room: needs 1 cpu; local has 0 of 1 cpu free",
      });
    expect(await host.ok(["explain", "train"])).toMatch(
      /waits for lab to hold room.*^lab +Synced +Accepted +1 Scheduling/ms,
    );
    await expect.poll(() => hospital.pods()).toEqual([]);
    for (const each of [host, lab, hospital.muster]) {
      const { items } = await (await each.client()).list("events", { job: "train", kind: "Task" });
      expect(items.map(({ event }) => event)).not.toContain("Bound");
    }

    await lab.ok(["cancel", "own"]);
    const pods = await hospital.running("", 2);
    const ranks = pods.map(({ spec }) => spec.containers[0].env.find(({ name }) => name === "RANK").value);
    expect(ranks).toEqual(["1", "2"]);
    expect(await host.run(["exec", "train", "--task", "ward-0", "--", "true"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("hospital"),
    });
    await expect.poll(async () => (await client.get("jobs", id)).status.tasks).toEqual({ Completed: 2, Bound: 2 });
    await hospital.succeed("", 2);
    await host.ok(["wait", "train"]);

    expect(await host.ok(["describe", "job", "train"])).toMatch(
      /Parties:.*host .*hospital .*2 Completed.*lab .*ward-1 .*at hospital/s,
    );
    expect((await host.ok(["logs", "train"])).match(/rank \d of \d/g).sort()).toEqual(["rank 0 of 4", "rank 3 of 4"]);
    expect(await host.run(["logs", "train", "--task", "ward-0"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("hospital keeps its logs"),
    });
  });
});
