// The only part of the harness that needs vitest.
import { describe, it } from "vitest";
import { whyNoControlPlane, whyNoProgram, whyNoRealNode } from "./tools.ts";

/** A `describe` for tests that start a control plane. */
export function describeOnControlPlane(name: string, body: () => void): void {
  describeUnless(whyNoControlPlane(), name, body);
}

/** A `describe` for tests that start a real kubelet. */
export function describeOnRealNode(name: string, body: () => void): void {
  describeUnless(whyNoRealNode(), name, body);
}

/** A `describe` for tests that run a program which not every machine has. */
export function describeWithProgram(program: string, name: string, body: () => void): void {
  describeUnless(whyNoProgram(program), name, body);
}

export function describeUnless(obstacle: string | undefined, name: string, body: () => void): void {
  if (obstacle === undefined) {
    describe(name, body);
  } else if (process.env.CI === "true") {
    it(name, () => {
      throw new Error(`CI may skip nothing, but ${obstacle}`);
    });
  } else {
    process.stderr.write(`Skipping "${name}": ${obstacle}\n`);
    describe.skip(name, body);
  }
}
