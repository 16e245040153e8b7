// A site of 1,000 nodes with the names that clouds give, 30 teams with queues under theirs, and 200 users.
import { fileURLToPath } from "node:url";
import { MusterClient } from "../../src/client/client.ts";

export const CLOUD_EXECUTOR = fileURLToPath(new URL("cloud-executor.mjs", import.meta.url));
export const GKE = "gke-research-prod-us-central1-a3-highgpu-8g-pool-1a2b3c4d";
export const FAULT = "GPU 3 has fallen off the bus";

const TEAMS = Array.from({ length: 30 }, (_, at) => `team-${`${at + 1}`.padStart(2, "0")}`);
const USERS = 200;

const queue = (name: string, spec: object = {}) => ({ kind: "Queue", metadata: { name }, spec });

function cluster(name: string, pools: object[], topology?: object[]) {
  return {
    kind: "Cluster",
    metadata: { name },
    spec: { executor: "cloud", openToUsers: true, topology, options: { pools } },
  };
}

export function job(name: string, resources: object, { replicas = 1, env, nodeSelector, ...spec } = {}) {
  const groups = [{ replicas, command: ["work"], resources, env, nodeSelector }];
  return { metadata: { name }, spec: { groups, ...spec } };
}

/** Each cluster has a node called `twin`. `racks` is how many racks of 18 nodes the larger one has. */
export async function fillLargeSite(server: { url: string; token: string }, racks = 53) {
  const client = new MusterClient(server);
  const [h100, a10] = [
    { gpus: 8, model: "NVIDIA-H100-80GB-HBM3" },
    { gpus: 4, model: "NVIDIA-A10G" },
  ];
  const twin = { name: "twin", ...a10, labels: { role: "twin" } };
  await client.apply([
    cluster(
      "gke",
      [{ name: `${GKE}-#`, count: racks * 18, rackSize: 18, ...h100 }, twin],
      ["zone", "rack"].map((name) => ({ name, label: name })),
    ),
    cluster("eks", [
      { name: "ip-10-0-123-*.eu-west-1.compute.internal", count: 41, ...a10, labels: { capacity: "spot" } },
      { name: "ip-10-0-7-*.eu-west-1.compute.internal", count: 2, ...a10, unschedulable: "it is cordoned" },
      { name: "ip-10-0-9-9.eu-west-1.compute.internal", ...a10, fault: FAULT },
      twin,
    ]),
    ...TEAMS.flatMap((team, at) => [
      queue(team, { max: { gpu: 400 }, budgets: [{ gpuHours: 1 + at * 100, period: "7d" }] }),
      queue(`${team}.train`, { min: { gpu: 120 }, budgets: [{ gpuHours: 900, period: "1d", per: "user" }] }),
      queue(`${team}.eval`, { min: { gpu: 40 } }),
    ]),
    queue("capped", { max: { "gpu/a10g": 4 }, clusters: ["eks"] }),
  ]);
  const submitAs = async (at: number) => {
    const { secret: token } = await client.createToken({ user: `user-${at}` });
    const team = at % TEAMS.length;
    // The first team's GPUs are idle, and the second's are not measured.
    const env = team === 1 ? undefined : { LOAD: team === 0 ? "0" : "90" };
    const terms = { queue: `${TEAMS[team]}.train`, clusters: ["gke"], timeLimit: `${2 + (at % 5)}h` };
    const manifest = job(`train-${at}`, { gpu: 4, cpu: 16 }, { ...terms, env, replicas: 1 + (team % 3) });
    await new MusterClient({ ...server, token }).submit([manifest]);
  };
  for (let from = 0; from < USERS; from += 20) {
    await Promise.all(Array.from({ length: 20 }, (_, at) => submitAs(from + at)));
  }
  await client.submit([
    job("hog", { cpu: 208 }, { clusters: ["eks"], nodeSelector: { role: "twin" } }),
    job("on-gke-twin", { cpu: 1 }, { clusters: ["gke"], nodeSelector: { role: "twin" } }),
    job("within-quota", { gpu: 4 }, { queue: "capped" }),
    job("over-quota", { "gpu/a10g": 3 }, { queue: "capped" }),
    job("afterwards", { gpu: 8 }, { replicas: 2, after: ["hog"] }),
  ]);
  return client;
}
