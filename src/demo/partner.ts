import { setTimeout } from "node:timers/promises";
import type { MusterClient } from "../client/client.ts";
import { unlessNotFound } from "../model/errors.ts";
import type { JobManifest } from "../model/schemas/job.ts";
import type { Manifest } from "../model/schemas/manifest.ts";
import type { SwarmManifest } from "../model/schemas/swarm.ts";
import { cluster } from "./site.ts";

export const PARTIES = { own: "demo-site", partner: "simulated-partner" } as const;

const DAY_MS = 24 * 3_600_000;
const ARRIVAL = { everyMs: 20, withinMs: 60_000 };

/** Links the demo to a second server, which is given grants, has a swarm here, and asks to run a job. */
export async function meetPartner(own: MusterClient, partner: MusterClient): Promise<void> {
  const { invitation } = await partner.invite(PARTIES.own);
  await own.join(invitation, { queue: "vision.detection" });
  await own.apply(sharedData());
  await own.delete("grants", "pilot-for-partner", { reason: "the pilot study has ended" });
  await partner.apply([PARTNERS_CLUSTER, SWARM]);
  await own.approve(await arrivalOf(own, SWARM));
  await partner.submit([UNREVIEWED_JOB, JOINT_JOB]);
  await own.reject(await arrivalOf(own, UNREVIEWED_JOB), { reason: "the image has not been reviewed" });
}

/** Waits until the work has crossed the link, and returns its name. */
async function arrivalOf(own: MusterClient, { metadata: { name } }: JobManifest | SwarmManifest): Promise<string> {
  const signal = AbortSignal.timeout(ARRIVAL.withinMs);
  while (!(await own.get("approvals", name).catch(unlessNotFound)))
    await setTimeout(ARRIVAL.everyMs, undefined, { signal });
  return name;
}

function sharedData(): Manifest[] {
  const columns = Object.entries({ clip: "string", speaker: "int", language: "string", seconds: "float" });
  const terms = { party: PARTIES.partner, expiresAt: new Date(Date.now() + 30 * DAY_MS).toISOString() };
  return [
    {
      kind: "Dataset",
      metadata: { name: "street-scenes" },
      spec: { type: "images", location: "s3://example/street-scenes" },
    },
    {
      kind: "Dataset",
      metadata: { name: "read-speech" },
      spec: {
        type: "table",
        location: "s3://example/read-speech",
        columns: columns.map(([name, type]) => ({ name, type })),
      },
    },
    { kind: "Grant", metadata: { name: "scenes-for-partner" }, spec: { dataset: "street-scenes", uses: 10, ...terms } },
    { kind: "Grant", metadata: { name: "pilot-for-partner" }, spec: { dataset: "read-speech", uses: 2, ...terms } },
    {
      kind: "Grant",
      metadata: { name: "speech-for-partner" },
      spec: { dataset: "read-speech", party: PARTIES.partner },
    },
  ];
}

const PARTNERS_CLUSTER = cluster("simulated-lab", {
  pools: [{ name: "l4", nodes: 1, gpus: 1, model: "L4", capacity: { cpu: "16", memory: "64Gi" } }],
});

const TILER = {
  image: "registry.example/tiler:2.1",
  command: ["tiler", "--serve"],
  resources: { cpu: 1, memory: "2Gi" },
};

const SWARM: Manifest & SwarmManifest = {
  kind: "Swarm",
  metadata: { name: "tiler" },
  spec: { replicas: 0, template: TILER, parties: [{ party: PARTIES.own, replicas: 2 }] },
};

const UNREVIEWED_JOB: JobManifest = {
  metadata: { name: "export-samples" },
  spec: {
    groups: [
      {
        party: PARTIES.own,
        image: "registry.example/exporter:latest",
        command: ["export", "--all"],
        inputs: ["read-speech"],
      },
    ],
  },
};

const JOINT_JOB: JobManifest = {
  metadata: { name: "joint-detector" },
  spec: {
    timeLimit: "30m",
    groups: [
      {
        name: "trainer",
        party: PARTIES.own,
        image: "registry.example/trainer:1.4",
        command: ["python", "federated.py", "--rounds", "20"],
        inputs: ["street-scenes"],
        resources: { gpu: 1, cpu: 8, memory: "32Gi" },
      },
    ],
  },
};
