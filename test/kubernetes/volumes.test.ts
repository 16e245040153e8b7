// Volumes that are bound as pods are placed, on a real API server with Kubernetes' own controller of volumes.
import { expect, test } from "vitest";
import { CLAIMS, VOLUMES } from "../../src/kube/index.ts";
import { describeOnControlPlane } from "../harness/kube/suites.ts";
import { hardwarePlane } from "./hardware-site.ts";

const SELECTED = "volume.kubernetes.io/selected-node";
const HOST = "kubernetes.io/hostname";
const DISKS = "disks.example.com";
const ONCE = ["ReadWriteOnce"];

const storageClass = (provisioner = DISKS) => ({
  kind: "StorageClass",
  metadata: { name: "disks" },
  provisioner,
  volumeBindingMode: "WaitForFirstConsumer",
});
const claimSpec = (more = {}) => ({
  storageClassName: "disks",
  accessModes: ONCE,
  resources: { requests: { storage: "10Gi" } },
  ...more,
});
const claim = (name, more = {}) => ({ kind: "PersistentVolumeClaim", metadata: { name }, spec: claimSpec(more) });
const volume = (name, node, { labels, ...more } = {}) => ({
  kind: "PersistentVolume",
  metadata: { name, labels },
  spec: {
    storageClassName: "disks",
    accessModes: ONCE,
    capacity: { storage: "10Gi" },
    csi: { driver: DISKS, volumeHandle: name },
    nodeAffinity: {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ key: HOST, operator: "In", values: [node] }] }] },
    },
    ...more,
  },
});
const mounting = (claimName) => ({ volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] });
const nodesOf = (pods) => pods.map(({ spec }) => spec.nodeName);

describeOnControlPlane("volumes", () => {
  const { plane, start } = hardwarePlane();
  const claimCalled = ({ namespace }, name) => plane().client.get(CLAIMS, { namespace, name });

  /** Waits until a node has been selected for the claim, as its provisioner does. */
  async function selectedFor(east, name) {
    const selected = async () =>
      (await plane().client.find(CLAIMS, { ...east, name }))?.metadata.annotations?.[SELECTED];
    await expect.poll(selected).toBeDefined();
    return selected();
  }

  async function provision(east, name) {
    const node = await selectedFor(east, name);
    const { namespace, uid } = (await claimCalled(east, name)).metadata;
    await east.add(volume(`for-${uid}`, node, { claimRef: { namespace, name, uid } }));
    return node;
  }

  test("a claim is bound to the local volume that it selects before its pod is, and the next waits for one", async () => {
    const east = await start(4, 4, 4);
    await east.add(storageClass("kubernetes.io/no-provisioner"), volume("other", "n0"));
    await east.add(volume("imagenet", "n1", { labels: { dataset: "imagenet" } }));
    const selector = { matchLabels: { dataset: "imagenet" } };
    await east.add(claim("first", { selector }), claim("second", { selector }));
    await east.connect();
    await east.createPod("first", mounting("first"));
    expect(nodesOf(await east.running("first", 1))).toEqual(["n1"]);
    const { spec, metadata } = await claimCalled(east, "first");
    expect(spec.volumeName).toBe("imagenet");
    expect((await plane().client.get(VOLUMES, { name: "imagenet" })).spec.claimRef.uid).toBe(metadata.uid);

    await east.createPod("second", mounting("second"));
    await east.isTold("second", "no free volume for the claim");
    await east.add(volume("copy", "n2", { labels: { dataset: "imagenet" } }));
    expect(nodesOf(await east.running("second", 1))).toEqual(["n2"]);
  });

  test("no member of a gang is bound while another's volume is being made, even across a restart", async () => {
    const east = await start(4);
    await east.add(storageClass(), claim("data"));
    await east.connect();
    await east.createPod("g-with", { gang: "g", size: 2, ...mounting("data") });
    await east.createPod("g-without", { gang: "g", size: 2 });
    await east.isTold("g-without", 'waiting for a volume for "data"');
    await east.muster.restart();
    await east.createPod("bystander");
    await east.running("bystander", 1);
    expect(await east.bound("g-")).toEqual([]);
    await provision(east, "data");
    await east.running("g-", 2);
  });

  test("a job's tasks start once all of their own volumes are made, and a missing claim shows in a dry run", async () => {
    const east = await start(1, 1);
    await east.add(storageClass());
    await east.connect();
    const volumes = [{ name: "scratch", ephemeral: { volumeClaimTemplate: { spec: claimSpec() } } }];
    const group = { podTemplate: { spec: { volumes } } };
    expect(await east.forecast({ podTemplate: { spec: mounting("missing") } })).toMatchObject({ fits: "later" });
    const { id } = (await east.submit("train", { replicas: 2, group })).metadata;
    await expect.poll(() => east.pods(id)).toHaveLength(2);
    const names = (await east.pods(id)).map(({ metadata }) => `${metadata.name}-scratch`);
    const first = await provision(east, names[0]);
    await expect.poll(async () => (await claimCalled(east, names[0])).status.phase).toBe("Bound");
    expect(await east.bound()).toEqual([]);
    const second = await provision(east, names[1]);
    expect(nodesOf(await east.running(id, 2))).toEqual([first, second]);
  });

  test("a provisioner that declines a node is given another", async () => {
    const east = await start(4, 4);
    await east.add(storageClass(), claim("data"));
    await east.connect();
    await east.createPod("p", mounting("data"));
    const declined = await selectedFor(east, "data");
    await plane().client.patch(CLAIMS, { ...east, name: "data" }, { metadata: { annotations: { [SELECTED]: null } } });
    const node = await provision(east, "data");
    expect(node).not.toBe(declined);
    expect(nodesOf(await east.running("p", 1))).toEqual([node]);
  });

  test("a volume is made where its driver has room", async () => {
    const east = await start(4, 4);
    const room = (node, capacity) => ({
      kind: "CSIStorageCapacity",
      metadata: { name: node },
      storageClassName: "disks",
      capacity,
      nodeTopology: { matchLabels: { [HOST]: node } },
    });
    const driver = { kind: "CSIDriver", metadata: { name: DISKS }, spec: { storageCapacity: true } };
    await east.add(storageClass(), driver, room("n0", "5Gi"), room("n1", "15Gi"), claim("data"));
    await east.add(claim("large", { resources: { requests: { storage: "20Gi" } } }));
    await east.connect();
    await east.createPod("large", mounting("large"));
    await east.isTold("large", "without the storage for the claim");
    await east.createPod("p", mounting("data"));
    expect(await provision(east, "data")).toBe("n1");
    await east.running("p", 1);
  });

  test("a node takes no more volumes than its driver can attach", async () => {
    const east = await start(4);
    const drivers = [{ name: DISKS, nodeID: "n0", allocatable: { count: 1 } }];
    await east.add({ kind: "CSINode", metadata: { name: "n0" }, spec: { drivers } }, storageClass());
    await east.add(volume("a", "n0"), volume("b", "n0"), claim("a"), claim("b"));
    await east.connect();
    await east.createPod("first", mounting("a"));
    await east.running("first", 1);
    await east.createPod("second", mounting("b"));
    await east.isTold("second", `at the limit on volumes of ${DISKS}`);
    await east.succeed("first", 1);
    await east.running("second", 1);
  });
});
