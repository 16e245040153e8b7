import { expect, test } from "vitest";
import { Authority } from "../../harness/kube/authority.ts";
import { freePort } from "../../harness/kube/ports.ts";
import { describeUnless } from "../../harness/kube/suites.ts";
import { type Installation, installation } from "../../harness/muster.ts";
import { whyNoPostgres } from "../../harness/postgres.ts";
import { sharedPostgres } from "../../harness/replicas.ts";

const COMMAND = ["sh", "-c", 'echo "$MUSTER_ATTEMPT $MUSTER_INPUT_SCANS"; until [ -e "$END" ]; do sleep 0.05; done'];

describeUnless(whyNoPostgres(), "a host with replicas", () => {
  const postgres = sharedPostgres();

  test("keeps a link that a follower took over TLS, and its job, swarm and grant, when the leader dies", async () => {
    const [first, second, hospital] = [installation(), installation(), installation()];
    const authority = new Authority(first.dir);
    const database = await postgres().create();
    const serve = async (muster: Installation) => {
      const { cert, key } = authority.server("IP:127.0.0.1");
      const tls = { cert: muster.write("tls.crt", cert), key: muster.write("tls.key", key) };
      const listen = `127.0.0.1:${await freePort()}`;
      await muster.serve([
        "--config",
        muster.write("config.yaml", JSON.stringify({ party: "a", database, listen, tls })),
      ]);
      return `https://${listen}`;
    };
    await Promise.all([serve(first), hospital.start()]);
    const url = await serve(second);
    const [host, member] = [await second.client(), await hospital.client()];
    await member.join((await host.invite("b", { url })).invitation);
    const terms = { allowLocal: true, shareLogs: true, autoApprove: [{ command: COMMAND, max: { cpu: 1 } }] };
    await member.apply([
      { kind: "Link", metadata: { name: "a" }, spec: terms },
      { kind: "Dataset", metadata: { name: "scans" }, spec: { location: "/data/scans" } },
      { kind: "Grant", metadata: { name: "once" }, spec: { dataset: "scans", party: "a", uses: 1 } },
    ]);
    const program = (end: string) => ({
      command: COMMAND,
      env: { END: `${hospital.dir}/${end}` },
      resources: { cpu: 0.1 },
    });
    await host.apply([
      {
        kind: "Job",
        metadata: { name: "train" },
        spec: { groups: [{ ...program("end"), party: "b", inputs: ["scans"] }] },
      },
      {
        kind: "Swarm",
        metadata: { name: "cameras" },
        spec: { replicas: 0, clusters: ["local"], template: program("never"), parties: [{ party: "b", replicas: 2 }] },
      },
    ]);
    const ready = async () => (await host.get("swarms", "cameras")).status.parties[0];
    await expect.poll(ready).toMatchObject({ state: "Ready", readyReplicas: 2 });
    await expect.poll(() => second.ok(["logs", "train"])).toBe("1 /data/scans");

    await first.kill();
    hospital.write("end", "");
    await expect.poll(async () => (await host.get("jobs", "train")).status.state).toBe("Completed");
    await expect.poll(ready).toMatchObject({ state: "Ready", readyReplicas: 2 });
    expect((await host.list("grants")).items).toMatchObject([{ status: { state: "Spent", used: 1 } }]);
    await host.delete("links", "b");
    await expect.poll(async () => (await member.list("swarms")).items).toEqual([]);
  });
});
