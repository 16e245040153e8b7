// Three real servers with real processes. One dies or is cut off at each step of the protocol.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Installation } from "../../harness/muster.ts";
import { STEPS } from "../network.ts";
import { Relay } from "./relay.ts";

/** A task holds a lock for as long as it runs, so a second run of the same rank at the same time would be seen. */
const SCRIPT = `exec 9>"$AT.lock$RANK"; flock -n 9 || echo twice >>"$AT.log"
echo "$MUSTER_ATTEMPT $RANK" >>"$AT.log"; until [ -e "$AT.end" ]; do sleep 0.02 9>&-; done`;
const COMMAND = ["sh", "-c", SCRIPT];

const [host, member, bystander] = [new Installation(), new Installation(), new Installation()];
const all = { a: host, b: member, c: bystander };
let relay: Relay;

beforeAll(async () => {
  for (const [party, each] of Object.entries(all)) {
    const local = { metadata: { name: "local" }, spec: { executor: "local", options: { capacity: { cpu: 1 } } } };
    each.write("config.yaml", JSON.stringify({ party, jointLease: "1s", clusters: [local] }));
  }
  await Promise.all(Object.values(all).map(serve));
  relay = await Relay.start(host.server().url);
  for (const party of ["b", "c"]) {
    const { invitation } = await (await host.client()).invite(party, party === "b" ? { url: relay.url } : {});
    const client = await all[party].client();
    await client.join(invitation);
    const spec = { allowLocal: true, autoApprove: [{ command: COMMAND, max: { cpu: 1 } }] };
    await client.apply([{ kind: "Link", metadata: { name: "a" }, spec }]);
  }
});

afterAll(async () => {
  relay?.stop();
  await Promise.all(Object.values(all).map((each) => each.cleanup()));
});

function serve(each: Installation) {
  return each.serve(["--config", "config.yaml"]);
}

async function statusAt(each: Installation, name: string) {
  return (await (await each.client()).list("jobs", { name, allUsers: true })).items[0]?.status;
}

const FAULTS = {
  async "the host is killed"() {
    await host.kill();
    await serve(host);
  },
  async "the member is killed"() {
    await member.kill();
    await serve(member);
  },
  async "the connection is cut"(name: string, step: string) {
    relay.hangUp();
    // Until the member has let go of what it had, which it does with no word from the host.
    if (["wait", "hold", "done"].includes(step)) return;
    await expect.poll(async () => (await (await member.client()).get("queues", "default")).status.used).toEqual({});
    expect((await statusAt(member, name)).state).not.toBe("Running");
  },
};

test.each(Object.keys(FAULTS).flatMap((fault) => STEPS.map((step) => [fault, step])))(
  "%s at the step %s",
  async (fault, step) => {
    const name = `${fault.split(" ")[1]}-${step}`;
    const at = join(host.dir, name);
    const log = () => (existsSync(`${at}.log`) ? readFileSync(`${at}.log`, "utf8").trim().split("\n") : []);
    await expect
      .poll(async () => (await (await host.client()).list("links")).items.map(({ status }) => status.state))
      .toEqual(["Synced", "Synced"]);

    // A killed server has been sent the message, and may or may not have stored what follows from it.
    const reached = relay.cutAt(step, { delivers: fault !== "the connection is cut" });
    if (step === "done") host.write(`${name}.end`, "");
    const groups = Object.keys(all).map((party) => ({ name: party, party, command: COMMAND, env: { AT: at } }));
    await (await host.client()).submit([{ metadata: { name }, spec: { groups } }]);
    await reached;
    await FAULTS[fault](name, step);
    relay.mend();

    const lastRun = () => Math.max(...log().map((line) => Number.parseInt(line, 10)));
    const isWhole = () => [0, 1, 2].every((rank) => log().includes(`${lastRun()} ${rank}`));
    await expect.poll(isWhole).toBe(true);
    host.write(`${name}.end`, "");
    for (const each of Object.values(all)) {
      await expect.poll(() => statusAt(each, name)).toMatchObject({ state: "Completed" });
      expect((await (await each.client()).get("queues", "default")).status.used).toEqual({});
    }
    expect(log()).not.toContain("twice");
    expect(log()).toEqual([...new Set(log())]);
    expect(isWhole()).toBe(true);
  },
);
