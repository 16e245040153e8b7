import { expect, test } from "vitest";
import { MusterError } from "../errors.ts";
import { validateManifest } from "./manifest.ts";

const container = {
  command: ["x"],
  args: ["y"],
  env: [
    { name: "A", value: "1" },
    { name: "B", valueFrom: { secretKeyRef: { name: "s", key: "k" } } },
  ],
  resources: { fpga: 1, requests: { cpu: 1, gpu: 1 }, limits: { cpu: 2, gpu: 1 } },
  gpuModels: ["h100"],
  podTemplate: { spec: { containers: [{ name: "main" }] } },
};
const template = { ...container, ports: [80, { name: "a", port: 81 }], ready: { http: { port: 80 } } };
const SPECS = {
  Job: {
    gang: "hard",
    completeWith: "a",
    retries: 1,
    volumes: [
      { name: "v", size: "1Gi", mountPath: "/v" },
      { claim: "c", mountPath: "/c" },
    ],
    groups: [
      { name: "a", replicas: 2, minReplicas: 1, ...container },
      { name: "b", image: "i", ...container, command: [] },
    ],
  },
  Swarm: { items: ["a", "b"], template, parties: [{ party: "p", template }] },
  Queue: { min: { cpu: 1 }, max: { cpu: 2 } },
};
const WRONG = [null, undefined, "", "?", -1, 1.5, true, [], [null], [[]], {}, { unknown: null }, { toString: 1 }];

/** The value with each of its parts in turn replaced by each wrong one, and with an unknown field beside each. */
function* mutations(value: unknown): Generator<unknown> {
  yield* WRONG;
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) yield { ...value, unknown: 1 };
  for (const [key, part] of Object.entries(value)) {
    for (const changed of mutations(part)) {
      yield Array.isArray(value) ? value.with(Number(key), changed) : { ...value, [key]: changed };
    }
  }
}

test.each(Object.entries(SPECS))(
  "the rules of a %s run on any faulty value without failing themselves",
  (kind, good) => {
    const check = (spec: unknown) => validateManifest({ kind, metadata: { name: "a" }, spec });
    check(good);
    const crashes = [...mutations(good)].flatMap((spec) => {
      try {
        check(spec);
        return [];
      } catch (error) {
        return error instanceof MusterError ? [] : `${error.stack.split("\n", 3)} for ${JSON.stringify(spec)}`;
      }
    });
    expect(crashes).toEqual([]);
  },
);
