import { describe, expect, test } from "vitest";
import { validateManifest } from "./manifest.ts";

const KINDS = {
  "a group": (fields) => validateManifest({ kind: "Job", metadata: { name: "a" }, spec: { groups: [fields] } }),
  "a template": (template) => validateManifest({ kind: "Swarm", metadata: { name: "a" }, spec: { template } }),
};
const secretKeyRef = { name: "keys", key: "token" };

describe.each(Object.entries(KINDS))("%s", (_, check) => {
  const read = (fields) => check({ command: ["x"], ...fields });

  test.each([
    [
      {
        env: [
          { name: "A", value: "1" },
          { name: "B", value: 2 },
        ],
      },
      { env: { A: "1", B: "2" } },
    ],
    [{ env: [{ name: "A" }, { name: "B", value: null }] }, { env: { A: "", B: "" } }],
    [{ env: [{ name: "A", valueFrom: { secretKeyRef } }] }, { env: { A: { secret: "keys", key: "token" } } }],
    [
      {
        env: [
          { name: "A", value: "1" },
          { name: "A", value: 1 },
        ],
      },
      { env: { A: "1" } },
    ],
    [{ env: [{ name: "A", value: "$(date) $$" }] }, { env: { A: "$(date) $$" } }],
    [{ env: [], args: [] }, {}],
    [{ env: null, resources: null, args: null, nodeSelector: null, podTemplate: null, workingDir: null }, {}],
    [{ resources: { requests: null, limits: {} } }, {}],
    [{ resources: { requests: { cpu: "500m", memory: "1Gi" } } }, { resources: { cpu: "500m", memory: "1Gi" } }],
    [{ resources: { limits: { cpu: 2, "nvidia.com/gpu": 1 } } }, { resources: { cpu: 2, gpu: 1 } }],
    [
      {
        resources: {
          requests: { cpu: 1, memory: "1Gi", gpu: 2 },
          limits: { cpu: 4, memory: "2Gi", "nvidia.com/gpu": "2" },
        },
      },
      { resources: { cpu: 1, memory: "2Gi", gpu: 2 } },
    ],
    [{ resources: { "nvidia.com/gpu": 1, requests: { cpu: 2 } } }, { resources: { cpu: 2, gpu: 1 } }],
    [{ command: ["python"], args: ["train.py", 3] }, { command: ["python", "train.py", "3"] }],
    [
      { image: "i", command: [], args: ["--fast"] },
      { image: "i", command: undefined, podTemplate: { spec: { containers: [{ name: "main", args: ["--fast"] }] } } },
    ],
  ])("takes %j as %j", (typed, clean) => {
    expect(read(typed)).toEqual(read(clean));
  });

  test.each([
    [
      {
        env: [
          { name: "A", value: "1" },
          { name: "A", value: "2" },
        ],
      },
      'env[1]: "A" has another value in env[0]; keep one',
    ],
    [{ env: [{ value: "1" }] }, "env[0].name: is required"],
    [{ env: [{ name: "A", vaule: "1" }] }, 'did you mean "value"?'],
    [{ env: [{ name: "__proto__" }] }, "env[0].name: cannot be a variable's name"],
    [{ env: ["A=1"] }, "env[0]: must be a mapping, not text"],
    [{ env: [{ name: "A", value: "1", valueFrom: { secretKeyRef } }] }, 'valueFrom: cannot be given beside a "value"'],
    [{ env: [{ name: "A", valueFrom: {} }] }, 'valueFrom: needs a "secretKeyRef"'],
    [{ env: [{ name: "A", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } }] }, "fieldRef: is only for pods"],
    [{ env: [{ name: "A", valueFrom: { secretKeyRef: { ...secretKeyRef, optional: true } } }] }, "is only for pods"],
    [{ env: [{ name: "A" }, { name: "B", value: "$(A)/b" }] }, "env[1].value: $(A) is not expanded"],
    [{ env: [{ name: "LR" }], command: ["x", "--lr=$(LR)"] }, "command[1]: $(LR) is not expanded"],
    [{ args: ["$(MUSTER_INDEX)"] }, "args[0]: $(MUSTER_INDEX) is not expanded"],
    [{ env: { A: null } }, "env.A: is empty"],
    [{ image: null }, "image: is empty"],
    [{ command: undefined, args: ["a"] }, 'needs a "command"'],
    [{ resources: { requests: { cpu: 4 }, limits: { cpu: 2 } } }, "requests.cpu: 4 is more than its limit, 2"],
    [{ resources: { requests: { gpu: 1 }, limits: { "nvidia.com/gpu": 2 } } }, "requests.gpu: 1 is not its limit, 2"],
    [{ resources: { cpu: 1, limits: { cpu: 2 } } }, "resources.cpu: is under requests or limits too"],
    [{ resources: { gpu: 1, "nvidia.com/gpu": 1 } }, 'nvidia.com/gpu: is the same as "gpu"'],
    [{ resources: { limits: { memory: "4GB" } } }, 'limits.memory: "4GB" is not a quantity'],
    [{ env: [{ name: "A", valueFrom: { secretKeyRef: { ...secretKeyRef, optional: "false" } } }] }, "without quotes"],
    [{ resources: { requests: { gpu: 1 }, limits: { "gpu/h100": 1 } } }, "GPUs are asked for as gpu and gpu/h100"],
    [{ resources: { "a b": 1 } }, 'resources.a b: "a b" is not valid'],
    [{ tolerations: [] }, 'here that is "podTemplate.spec.tolerations"'],
  ])("refuses %j, and only for that", (typed, message) => {
    expect(() => read(typed)).toThrow(message);
    expect(() => read(typed)).not.toThrow("\n");
  });
});

describe("a queue", () => {
  const read = (spec) => validateManifest({ kind: "Queue", metadata: { name: "a", labels: null }, spec }).spec;

  test("counts nvidia.com/gpu as gpu, and takes no name that would limit nothing", () => {
    expect(read({ max: { "nvidia.com/gpu": 8 }, min: null })).toEqual(read({ max: { gpu: 8 } }));
    expect(() => read({ max: { "requests.nvidia.com/gpu": 8 } })).toThrow('ResourceQuota\'s name; write "gpu"');
  });

  test("may be empty, but is not opened to all by an empty list of who may submit", () => {
    expect(read(null)).toEqual(read({}));
    expect(() => read({ access: { submit: null } })).toThrow("spec.access.submit: is empty");
  });
});
