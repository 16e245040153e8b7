import { expect, it, onTestFinished } from "vitest";
import { podNeeds } from "../../src/executors/kubernetes/needs/index.ts";
import { NODES, PODS, type Pod, RESOURCE_CLAIMS } from "../../src/kube/index.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { DEVICE_FEATURES } from "../harness/kube/devices.ts";
import { ControlPlane } from "../harness/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { ClusterObjects } from "../scheduler/cluster.ts";
import { kindOf } from "./hardware-site.ts";
import { RandomCluster } from "./random-cluster.ts";
import { RandomHardware } from "./random-hardware.ts";

const SEED = process.env.MUSTER_SEED ?? "muster";
const POD_COUNT = 600;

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

const HARDWARE_FILTERS = {
  devices: [/cannot allocate all claims/, /short of devices/],
  selector: [/cannot allocate all claims/, /with no device that/],
  sharedClaim: [/resourceclaim not available/, /out of reach/],
  extendedResource: [/cannot allocate all claims/, /short of gpu/],
  plugin: [/Insufficient nvidia/, /short of gpu/],
  existingVolume: [/persistent volumes to bind/, /no free volume/],
  storageCapacity: [/enough free storage/, /without the storage/],
  attachLimit: [/max volume count/, /limit on volumes/],
};

describeOnControlPlane("Muster and kube-scheduler", () => {
  it.each([
    ["random pods", RandomCluster, FILTERS, {}],
    ["random pods with devices and volumes", RandomHardware, HARDWARE_FILTERS, DEVICE_FEATURES],
  ])(
    `agree on whether each of ${POD_COUNT} %s fits (seed ${SEED})`,
    { timeout: 300_000 },
    async (_, Random, filters, features) => {
      const plane = await ControlPlane.start(features);
      onTestFinished(() => plane.stop());
      const { client } = plane;
      const random = new Random(SEED, POD_COUNT);
      const objects = [];
      for (const object of random.objects) {
        const kind = kindOf(object);
        const made = await client.create(kind, object);
        const status = kind !== NODES && object.status;
        objects.push(status ? await client.patch(kind, made.metadata, { status }, { subresource: "status" }) : made);
      }
      // Nothing provisions volumes here, so it must not wait for them once its filters have chosen a node.
      const off = { disabled: [{ name: "VolumeBinding" }] };
      // About once in a thousand pods it tries one again that it has bound, and this step deletes that pod's claim.
      const postFilter = { disabled: [{ name: "DynamicResources" }] };
      plane.startScheduler({
        profiles: [{ schedulerName: "default-scheduler", plugins: { reserve: off, preBind: off, postFilter } }],
      });

      const known = new ClusterObjects(objects);
      const { context } = known;
      const muster = new Scheduler();
      muster.setClusterOpen("c", true);
      for (const node of known.all("Node")) muster.setNode(known.spec("c", node));
      for (const offer of known.offers()) muster.setStorage("c", offer.id, offer);

      const disagreements = [];
      const refusals = [];
      for (const draft of random.pods) {
        const { pod, message } = await verdictOn(client, await client.create(PODS, draft));
        const node = pod.spec.nodeName;
        const waiting = { metadata: pod.metadata, spec: { ...pod.spec, nodeName: undefined } };
        // Where kube-scheduler chose a node, Muster must allow that very one.
        const [ours, onDraft] = [waiting, draft].map((each) => whyNot(muster, podNeeds(each, context).needs, node));
        if ([ours, onDraft].some((why) => (why === undefined) !== (node !== undefined))) {
          disagreements.push({ pod: JSON.stringify(draft), node, message, ours, onDraft });
        }
        if (node) {
          objects.unshift(...(await resourceClaimsOf(client, pod)));
          muster.addForeign({ cluster: "c", node, shape: podNeeds(pod, context).needs });
        } else {
          refusals.push([message, ours]);
          await client.delete(PODS, pod.metadata);
        }
      }

      expect(disagreements).toEqual([]);
      expect(refusals.length).toBeGreaterThan(POD_COUNT / 4);
      expect(refusals.length).toBeLessThan((POD_COUNT * 3) / 4);
      const unused = Object.entries(filters).filter(
        ([, words]) => !refusals.some((said) => words.every((pattern, at) => pattern.test(said[at]))),
      );
      expect(unused.map(([name]) => name)).toEqual([]);
    },
  );
});

/** Waits until kube-scheduler has bound the pod, or has said why it finds no node. */
async function verdictOn(client, { metadata }) {
  let verdict: { pod: Pod; message?: string } | undefined;
  const read = async () => {
    const pod = await client.get(PODS, metadata);
    const refusal = pod.status.conditions?.find(
      ({ reason }) => reason === "Unschedulable" || reason === "SchedulingGated",
    );
    if (pod.spec.nodeName || refusal) verdict = { pod, message: refusal?.message };
    return verdict;
  };
  await expect.poll(read, { interval: 5 }).toBeDefined();
  return verdict;
}

function resourceClaimsOf(client, { metadata: { namespace }, spec, status }) {
  const named = [spec.resourceClaims ?? [], status.extendedResourceClaimStatus ?? []].flat();
  return Promise.all(named.map(({ resourceClaimName: name }) => client.get(RESOURCE_CLAIMS, { namespace, name })));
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
