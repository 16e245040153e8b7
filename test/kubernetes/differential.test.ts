import { expect, it, onTestFinished } from "vitest";
import { podNeeds } from "../../src/executors/kubernetes/needs/index.ts";
import { CLAIMS, NAMESPACES, NODES, PODS, STORAGE_CLASSES, VOLUMES } from "../../src/kube/index.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { ControlPlane } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { ClusterObjects } from "../scheduler/cluster.ts";
import { RandomCluster } from "./random-cluster.ts";

const SEED = process.env.MUSTER_SEED ?? "muster";
const POD_COUNT = 600;
const KINDS = [NAMESPACES, NODES, STORAGE_CLASSES, VOLUMES, CLAIMS];

/** For each filter, the words of kube-scheduler and of Muster when it refuses a pod. */
const FILTERS = {
  cordon: [/were unschedulable/, /not taking work/],
  taint: [/untolerated taint/, /with the taint/],
  nodeSelector: [/node affinity\/selector/, /without the label disk=/],
  nodeAffinity: [/node affinity\/selector/, /outside its node affinity/],
  hostPort: [/free ports/, /host port/],
  cpu: [/Insufficient cpu/, /short of cpu/],
  memory: [/Insufficient memory/, /short of memory/],
  gpu: [/Insufficient nvidia/, /short of gpu/],
  podLimit: [/Too many pods/, /pod limit/],
  affinity: [/match pod affinity/, /that its affinity asks for/],
  antiAffinity: [/match pod anti-affinity/, /that its anti-affinity avoids/],
  othersAntiAffinity: [/existing pods anti-affinity/, /whose anti-affinity/],
  spread: [/spread constraints(?! \()/, /its spread/],
  spreadLabel: [/missing required label/, /without the label [^=,]+(,|$)/],
  volumeAffinity: [/PersistentVolume's node affinity/, /out of reach/],
  volumeZone: [/volume zone/, /out of reach/],
  newVolume: [/persistent volumes to bind/, /out of reach/],
  onePod: [/ReadWriteOncePod/, /to itself/],
  unusableClaim: [/unbound immediate|not found/, /not bound yet|does not exist/],
  gate: [/scheduling gates/, /scheduling gates/],
};

describeOnControlPlane("Muster and kube-scheduler", () => {
  it(`agree on whether each of ${POD_COUNT} random pods fits (seed ${SEED})`, { timeout: 300_000 }, async () => {
    const plane = await ControlPlane.start();
    onTestFinished(() => plane.stop());
    const { client } = plane;
    const random = new RandomCluster(SEED, POD_COUNT);
    const objects = [];
    for (const object of random.objects) {
      const kind = KINDS.find((each) => each.kind === object.kind);
      const made = await client.create(kind, object);
      const status = kind === CLAIMS && object.status;
      objects.push(status ? await client.patch(kind, made.metadata, { status }, { subresource: "status" }) : made);
    }
    // Nothing provisions volumes here, so it must not wait for them once its filters have chosen a node.
    const off = { disabled: [{ name: "VolumeBinding" }] };
    plane.startScheduler({
      profiles: [{ schedulerName: "default-scheduler", plugins: { reserve: off, preBind: off } }],
    });

    const known = new ClusterObjects(objects);
    const { context } = known;
    const muster = new Scheduler();
    muster.setClusterOpen("c", true);
    for (const node of objects.filter(({ kind }) => kind === "Node")) muster.setNode(known.spec("c", node));

    const disagreements = [];
    const refusals = [];
    for (const draft of random.pods) {
      const pod = await client.create(PODS, draft);
      const { node, message } = await verdictOn(client, pod);
      const { needs } = podNeeds(pod, context);
      // Where kube-scheduler chose a node, Muster must allow that very one.
      const [ours, onDraft] = [needs, podNeeds(draft, context).needs].map((each) => whyNot(muster, each, node));
      if ([ours, onDraft].some((why) => (why === undefined) !== (node !== undefined))) {
        disagreements.push({ pod: JSON.stringify(draft), node, message, ours, onDraft });
      }
      if (node) {
        muster.addForeign({ cluster: "c", node, shape: needs });
      } else {
        refusals.push([message, ours]);
        await client.delete(PODS, pod.metadata);
      }
    }

    expect(disagreements).toEqual([]);
    expect(refusals.length).toBeGreaterThan(POD_COUNT / 4);
    expect(refusals.length).toBeLessThan((POD_COUNT * 3) / 4);
    const unused = Object.entries(FILTERS).filter(
      ([, words]) => !refusals.some((said) => words.every((pattern, at) => pattern.test(said[at]))),
    );
    expect(unused.map(([name]) => name)).toEqual([]);
  });
});

/** The node that kube-scheduler binds the pod to, or why it finds none. */
async function verdictOn(client, { metadata }) {
  let verdict: { node?: string; message?: string } | undefined;
  const read = async () => {
    const { spec, status } = await client.get(PODS, metadata);
    const refusal = status.conditions?.find(({ reason }) => reason === "Unschedulable" || reason === "SchedulingGated");
    if (spec.nodeName || refusal) verdict = { node: spec.nodeName, message: refusal?.message };
    return verdict;
  };
  await expect.poll(read, { interval: 5 }).toBeDefined();
  return verdict;
}

/** Why Muster would not place the task, on that node if one is given. */
function whyNot(muster: Scheduler, needs, node: string | undefined): string | undefined {
  // Unlike a node affinity, a claim does not change what a spread counts.
  const pin = { claim: "pin", reach: [[{ labels: [], name: [{ key: "", operator: "In", values: [node] }] }]] };
  const shape = node ? { ...needs, rules: { ...needs.rules, claims: [...(needs.rules?.claims ?? []), pin] } } : needs;
  const groups = [{ shape, waiting: 1, together: 1 }];
  muster.setDemand({ job: "pod", queue: "default", priority: 0, arrival: 0, clusters: ["c"], groups });
  const [placement] = muster.pass(Number.POSITIVE_INFINITY).placements;
  const why = muster.explain("pod");
  for (const allocation of placement?.allocations ?? []) muster.release(allocation);
  muster.withdraw("pod");
  return why?.message;
}
