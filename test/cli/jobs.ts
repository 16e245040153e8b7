import { expect } from "vitest";
import type { Installation } from "../harness/muster.ts";

/** Shell code that waits until the test writes this file. */
export const until = (file: string): string => `until [ -e ${file} ]; do sleep 0.02; done`;

/** The arguments of a `run` that is small enough for any machine. */
export const shell = (script: string, ...flags: string[]): string[] => [
  "run",
  "--cpu=0.01",
  ...flags,
  "--",
  "sh",
  "-c",
  script,
];

export async function reaches(muster: Installation, job: string, state: string): Promise<void> {
  await expect.poll(async () => (await (await muster.client()).get("jobs", job)).status.state).toBe(state);
}

export function manifest(name: string, command: string, spec = ""): string {
  return `kind: Job
metadata: {name: ${name}}
spec:
  groups:
    - command: ${command}
      resources: {cpu: 0.01}
  ${spec}
`;
}
