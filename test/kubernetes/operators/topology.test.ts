// Levels of topology, in Muster's words and in Kueue's and Volcano's, on a real API server.
import { expect, test } from "vitest";
import { BUSYBOX_IMAGE } from "../../harness/kube/index.ts";
import { describeOnControlPlane } from "../../harness/kube/suites.ts";
import { JOB, kindOf, manifestOf, operatorPlane, template, under, VOLCANO } from "./site.ts";

const K = "kueue.x-k8s.io";
const [BLOCK, RACK] = ["example.com/block", "example.com/rack"];
const [JOB_SET, VOLCANO_JOB] = [kindOf("JobSet"), kindOf("Job", "batch.volcano.sh")];

/** Each node has one cpu. Its name is its block, its rack and a number. Only block y has two whole pairs. */
const NODES = ["xa1", "xa2", "xa3", "xb1", "yc1", "yc2", "yd1", "yd2", "yd3"];

describeOnControlPlane("topology in levels", () => {
  const { plane, start } = operatorPlane(VOLCANO, JOB_SET);

  async function wired() {
    const east = await start([]);
    for (const name of NODES)
      await east.kubelet.addNode(name, { resources: { cpu: "1" }, labels: { [BLOCK]: name[0], [RACK]: name[1] } });
    const add = ["cluster", "add", "east", "--kubeconfig", plane().kubeconfig, "--namespace", east.namespace];
    await east.muster.ok([...add, "--topology", `block=${BLOCK},rack=${RACK}`]);
    /** The racks of the pods that run, in the order of their names. */
    const racksOf = async (prefix, count) =>
      (await east.running(prefix, count))
        .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name))
        .map(({ spec }) => spec.nodeName[1])
        .join("");
    return Object.assign(east, { add, racksOf });
  }

  test("run keeps a gang in a block and its pairs in racks, also when one task is replaced", async () => {
    const east = await wired();
    await east.muster.ok(east.add);
    expect(await east.muster.ok(["describe", "cluster", "east"])).toContain(`block (${BLOCK}), rack (${RACK})`);
    const run = ["run", "--detach", "--image", BUSYBOX_IMAGE, "-n", "4"];
    const id = await east.muster.ok([...run, "--topology", "block", "--sub-groups", "2:rack", "--", "true"]);
    expect(await east.racksOf(id, 4)).toBe("ccdd");
    expect(await east.muster.ok(["describe", "job", id])).toContain("each 2 in one rack (required)");
    await east.succeed(id, 4);
    expect((await east.muster.run([...run, "--topology", "rack", "--", "true"])).stderr).toContain("outside rack=");

    const group = { topology: { subGroups: { size: 2, key: "rack" } }, policies: [{ action: "restartTask" }] };
    const { metadata } = await east.submit("again", {
      replicas: 4,
      retries: 1,
      topology: { key: "block", required: true },
      group,
    });
    await east.running(metadata.id, 4);
    await east.muster.restart();
    await east.kubelet.fail((await east.pods(`${metadata.id}-main-0`))[0].metadata);
    await east.running(`${metadata.id}-main-0-2`, 1);
    expect(await east.racksOf(metadata.id, 4)).toBe("ccdd");
  });

  test("an elastic gang grows by whole sub-groups, and no further than they fit", async () => {
    const east = await wired();
    const group = { minReplicas: 2, topology: { subGroups: { size: 2, key: "rack" } } };
    const { id } = (await east.submit("elastic", { replicas: 8, group })).metadata;
    expect((await east.racksOf(id, 6)).match(/../g).sort()).toEqual(["aa", "cc", "dd"]);
  });

  test("the first pod of a Job that is no gang takes a rack with room for the others", async () => {
    const east = await wired();
    const annotations = { [`${K}/podset-required-topology`]: RACK };
    const job = await east.create(JOB, "loose", { parallelism: 3, template: template(1, { annotations }) });
    for (const count of [1, 2, 3]) {
      await east.createPod(`loose-${count}`, { metadata: under(job, { annotations }) });
      await east.running("loose", count);
    }
    expect(["aaa", "ddd"]).toContain(await east.racksOf("loose", 3));
  });

  test("each Job of a JobSet with Kueue's slices has a rack, in the order of the pods' names", async () => {
    const east = await wired();
    const annotations = { [`${K}/podset-required-topology`]: BLOCK, [`${K}/podset-slice-required-topology`]: RACK };
    const job = { spec: { parallelism: 2, completions: 2, template: template(1, { annotations }) } };
    const set = await east.create(JOB_SET, "set", { replicatedJobs: [{ name: "work", replicas: 2, template: job }] });
    const metadata = under(set, { annotations, labels: { "jobset.sigs.k8s.io/replicatedjob-name": "work" } });
    for (const name of ["1-1", "0-0", "1-0", "0-1"]) await east.createPod(`set-work-${name}`, { metadata });
    expect(await east.racksOf("set", 4)).toBe("ccdd");
  });

  test("a Volcano PodGroup keeps to its tier, and each of its sub-groups to theirs", async () => {
    const east = await wired();
    const pairs = {
      name: "pairs",
      subGroupSize: 2,
      matchLabelKeys: ["pair"],
      networkTopology: { highestTierAllowed: 1 },
    };
    await east.create(VOLCANO, "g", {
      minMember: 4,
      networkTopology: { highestTierAllowed: 2 },
      subGroupPolicy: [pairs],
    });
    for (const [at, pair] of [..."abab"].entries()) {
      const metadata = { annotations: { "scheduling.k8s.io/group-name": "g" }, labels: { pair } };
      await east.createPod(`g-${at}`, { metadata });
    }
    expect(["cdcd", "dcdc"]).toContain(await east.racksOf("g", 4));
  });

  test("a submitted Volcano Job keeps to its tier, and its partitions to theirs", async () => {
    const east = await wired();
    const partitionPolicy = { totalPartitions: 2, partitionSize: 2, networkTopology: { highestTierName: "rack" } };
    const tasks = [{ name: "work", replicas: 4, partitionPolicy, template: template() }];
    await east.submitObjects(
      manifestOf(VOLCANO_JOB, "v", { networkTopology: { mode: "hard", highestTierAllowed: 2 }, tasks }),
    );
    expect(await east.racksOf("", 4)).toBe("ccdd");
  });
});
