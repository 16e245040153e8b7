import type { MusterClient } from "../client/client.ts";
import type { JobManifest } from "../model/schemas/job.ts";
import type { Manifest } from "../model/schemas/manifest.ts";

export const PARTIES = { own: "demo-site", partner: "simulated-partner" } as const;

const DAY_MS = 24 * 3_600_000;

/** Links the demo to a second server, which is given a grant and then asks to run a job here. */
export async function meetPartner(own: MusterClient, partner: MusterClient): Promise<void> {
  const { invitation } = await partner.invite(PARTIES.own);
  await own.join(invitation, { queue: "vision.detection" });
  await own.apply(sharedData());
  await partner.submit([JOINT_JOB]);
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
    {
      kind: "Grant",
      metadata: { name: "speech-for-partner" },
      spec: { dataset: "read-speech", party: PARTIES.partner },
    },
  ];
}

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
