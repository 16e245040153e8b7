import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import {
  DEVICE_CLASSES,
  Informer,
  namespacedKind,
  PODS,
  RESOURCE_CLAIM_TEMPLATES,
  RESOURCE_CLAIMS,
  RESOURCE_SLICES,
} from "../src/kube/index.ts";
import { claimOf, classOf, DRIVER, fromTemplate, plainDevices, sliceOf } from "../test/harness/kube/devices.ts";
import { BUSYBOX_IMAGE, ControlPlane, createFakeNode, podDraft } from "../test/harness/kube/index.ts";
import { type Benchmark, type Figures, inParallel, usageOf } from "./measure.ts";
import { longestStall, withServer } from "./server.ts";

interface Size {
  readonly nodes: number;
  readonly pods: number;
  readonly hasClaims?: boolean;
}

const GANG = 8;
const GPU = "nvidia.com/gpu";
const RESOURCES = { requests: { cpu: "4", memory: "16Gi" }, limits: { [GPU]: "1" } };
const RACE = { nodes: 500, pods: 4000 };
const LARGE = { nodes: 5000, pods: 40_000 };
const SUBMITTED = { nodes: 250, pods: 2000 };
const PATIENCE_MS = 1_200_000;
const BATCH_JOBS = namespacedKind("batch/v1", "Job", "jobs");

export const bindPendingPods: Benchmark = {
  title: `${RACE.pods} pending one-GPU pods that exactly fill ${RACE.nodes} nodes`,
  needsKubernetes: true,
  contenders: { ...racers(RACE), "a blind binder": () => race(RACE, "none", bindBlindly) },
};

export const bindOnLargeCluster: Benchmark = {
  title: `${LARGE.pods} pending one-GPU pods that exactly fill ${LARGE.nodes} nodes`,
  needsKubernetes: true,
  rounds: 1,
  contenders: {
    ...racers(LARGE),
    "muster, in gangs of 8": () =>
      race(LARGE, "muster", ({ plane, measure }) =>
        withServer(["--kubeconfig", plane.kubeconfig], async (server) => {
          const [figures, stallMs] = await longestStall(server, () => measure(server.pid));
          return { ...figures, "ms stalled": stallMs };
        }),
      ),
  },
};

export const allocateDevices: Benchmark = {
  title: `${RACE.pods} pending pods with a claim each, on ${RACE.nodes} nodes of ${GANG} published devices`,
  needsKubernetes: true,
  contenders: racers({ ...RACE, hasClaims: true }),
};

export const bindSubmittedJobs: Benchmark = {
  title: `${SUBMITTED.pods / GANG} jobs of ${GANG} pods on ${SUBMITTED.nodes} nodes, from the first POST to the last bind`,
  needsKubernetes: true,
  contenders: {
    "muster, as gangs with services": () =>
      withCluster(SUBMITTED, (plane, allBound) =>
        withServer(["--kubeconfig", plane.kubeconfig], async ({ client }) => {
          while ((await client.get("clusters", "kubernetes")).status.state !== "Running") await sleep(50);
          const groups = [{ replicas: GANG, image: BUSYBOX_IMAGE, resources: { cpu: 4, memory: "16Gi", gpu: 1 } }];
          return submitAll(allBound, (name) => client.submit([{ metadata: { name }, spec: { groups } }]));
        }),
      ),
    "Job controller and kube-scheduler": () =>
      withCluster(SUBMITTED, async (plane, allBound) => {
        const scheduler = plane.startScheduler();
        await plane.startControllers("job-controller");
        const probe = await plane.client.create(PODS, podDraft({ name: "probe" }, { nodeSelector: { no: "node" } }));
        await scheduler.until(
          "it had looked at a pod",
          async () => (await plane.client.get(PODS, probe.metadata)).status?.conditions,
        );
        await plane.client.delete(PODS, probe.metadata);
        const template = { spec: podDraft({}, {}, { resources: RESOURCES }).spec };
        const spec = { completions: GANG, parallelism: GANG, template };
        return submitAll(allBound, (name) =>
          plane.client.create(BATCH_JOBS, { metadata: { name, namespace: "default" }, spec }),
        );
      }),
  },
};

/** Resolves with the times of the first and the last bind. */
type AllBound = () => Promise<[number, number]>;

/** What a contender is given, once all of the pods are pending. */
interface Course {
  readonly plane: ControlPlane;
  /** Waits until all are bound. With a pid, the figures include what that process has used. */
  measure(pid?: number): Promise<Figures>;
}

function racers(size: Size): Benchmark["contenders"] {
  return {
    "muster, in gangs of 8": () =>
      race(size, "muster", ({ plane, measure }) =>
        withServer(["--kubeconfig", plane.kubeconfig], ({ pid }) => measure(pid)),
      ),
    "kube-scheduler, with no gangs": () =>
      race(size, "default-scheduler", ({ plane, measure }) => measure(plane.startScheduler().pid)),
  };
}

/** Watches nothing and checks nothing, so its rate is the most that the API server allows. */
async function bindBlindly({ plane, measure }: Course): Promise<Figures> {
  const binder = fork(fileURLToPath(new URL("blind-binder.mjs", import.meta.url)), { execArgv: [] });
  binder.send({ url: plane.url, ca: plane.authority.root.cert, token: plane.token, ...RACE });
  const [code] = await once(binder, "exit");
  if (code !== 0) throw new Error("the blind binder failed");
  return measure();
}

function race(size: Size, schedulerName: string, start: (course: Course) => Promise<Figures>): Promise<Figures> {
  return withCluster(size, async (plane, allBound) => {
    const { client } = plane;
    const resources = size.hasClaims ? { requests: RESOURCES.requests, claims: [{ name: "devices" }] } : RESOURCES;
    await inParallel(size.pods, 64, async (at) => {
      const annotations = { "muster.dev/gang": `g${Math.floor(at / GANG)}`, "muster.dev/gang-size": `${GANG}` };
      const spec = { schedulerName, ...(size.hasClaims && fromTemplate("gpu")) };
      await client.create(PODS, podDraft({ name: `p${at}`, annotations }, spec, { resources }));
    });
    if (size.hasClaims) await makeClaims(plane);
    // The API server is still busy with the pods for a moment.
    await sleep(2000);
    const startMs = performance.now();
    const measure = async (pid?: number): Promise<Figures> => {
      const [firstMs, lastMs] = await allBound();
      const rate = (size.pods * 1000) / (lastMs - firstMs);
      return { "pods/s": rate, "s to first bind": (firstMs - startMs) / 1000, ...(pid && usageOf(pid)) };
    };
    const figures = await start({ plane, measure });
    const results = (await client.list(RESOURCE_CLAIMS)).flatMap(
      ({ status }) => status?.allocation?.devices?.results ?? [],
    );
    const given = new Set(results.map(({ pool, device }) => `${pool}/${device}`));
    if (size.hasClaims && given.size !== size.pods)
      throw new Error(`${given.size} devices were given to ${size.pods} pods`);
    return figures;
  });
}

/** Has Kubernetes' controller make each pod's claim, and stops it, so that the race is between schedulers alone. */
async function makeClaims(plane: ControlPlane): Promise<void> {
  const { client } = plane;
  const cel = `device.driver == "${DRIVER}" && A.type == "gpu"`;
  await client.create(DEVICE_CLASSES, classOf("any", { cel }));
  await client.create(RESOURCE_CLAIM_TEMPLATES, claimOf("gpu", { namespace: "default" }));
  const controller = await plane.startControllers("resourceclaim-controller");
  while ((await client.list(PODS)).some(({ status }) => !status?.resourceClaimStatuses)) await sleep(2000);
  await controller.stop();
}

async function submitAll(allBound: AllBound, submit: (name: string) => Promise<unknown>): Promise<Figures> {
  const startMs = performance.now();
  await inParallel(SUBMITTED.pods / GANG, 8, (at) => submit(`job-${at}`));
  const [, lastMs] = await allBound();
  return { "pods/s": (SUBMITTED.pods * 1000) / (lastMs - startMs) };
}

/** A new control plane, whose binds are timed from outside by a watch. */
async function withCluster(
  size: Size,
  work: (plane: ControlPlane, allBound: AllBound) => Promise<Figures>,
): Promise<Figures> {
  const plane = await ControlPlane.start();
  try {
    const resources = { cpu: "64", memory: "512Gi", ...(!size.hasClaims && { [GPU]: `${GANG}` }) };
    const devices = plainDevices(GANG, { type: "gpu", productName: "NVIDIA H100" });
    await inParallel(size.nodes, 64, async (at) => {
      await createFakeNode(plane.client, `n${at}`, { resources });
      if (size.hasClaims) await plane.client.create(RESOURCE_SLICES, sliceOf(`n${at}`, { devices }));
    });
    const times: number[] = [];
    const perNode = new Map<string, number>();
    const binds = new Informer(await plane.connect(), PODS, {
      fieldSelector: "spec.nodeName!=",
      project: ({ spec }) => spec.nodeName ?? "",
      created: (node) => {
        times.push(performance.now());
        perNode.set(node, (perNode.get(node) ?? 0) + 1);
      },
      logger: console,
    });
    plane.onStop(() => binds.stop());
    await binds.synced;
    return await work(plane, async () => {
      for (const startMs = performance.now(); times.length < size.pods; await sleep(50)) {
        if (performance.now() - startMs > PATIENCE_MS) throw new Error(`only ${times.length} pods were bound`);
      }
      if (Math.max(...perNode.values()) > GANG) throw new Error("a node was overfilled");
      return [times[0] ?? 0, times.at(-1) ?? 0];
    });
  } finally {
    await plane.stop();
  }
}
