import { expect, it } from "vitest";
import { isProduct, modelOf } from "./gpus.ts";
import { validateManifest } from "./schemas/manifest.ts";

it.each([
  ["NVIDIA-H100-80GB-HBM3", "h100"],
  ["NVIDIA H100 PCIe", "h100"],
  ["Tesla V100-SXM2-16GB", "v100"],
  ["nvidia-tesla-t4", "t4"],
  ["NVIDIA RTX A6000", "a6000"],
  ["NVIDIA GeForce RTX 4090", "rtx4090"],
  ["AMD Instinct MI300X", "mi300x"],
  ["NVIDIA TITAN V", "titan-v"],
  ["V100M32", "v100m32"],
  ["G2", "g2"],
])("calls %s %s", (product, model) => {
  expect([modelOf(product), modelOf(model)]).toEqual([model, model]);
  expect([isProduct(model, product), isProduct(product, product)]).toEqual([true, true]);
});

it.each([
  ["a10", "NVIDIA-A100-SXM4-80GB", false],
  ["a100", "NVIDIA A10", false],
  ["A100-80GB", "NVIDIA-A100-SXM4-80GB", true],
  ["a100-80gb", "NVIDIA-A100-SXM4-40GB", false],
  ["80gb", "NVIDIA-A100-SXM4-80GB", false],
  ["rtx-4090", "NVIDIA GeForce RTX 4090", true],
])("says whether %s means %s", (name, product, answer) => {
  expect(isProduct(name, product)).toBe(answer);
});

it.each([
  [{ resources: { gpu: 1.5 } }, "1.5 is neither a whole number of GPUs nor a share of one"],
  [{ resources: { gpu: 1, "gpu/h100": 1 } }, 'GPUs are asked for as "gpu" already'],
  [{ resources: { "gpu/": 1 } }, "must be followed by a model"],
  [{ resources: { gpu: "many" }, gpuModels: ["h100"] }, "is not a quantity"],
  [{ resources: { "gpu/h100": 1 }, gpuModels: ["a100"] }, "names a model already"],
  [{ gpuModels: ["h100"] }, "asks for no GPU"],
])("refuses the group %j", (group, message) => {
  const job = { kind: "Job", metadata: { name: "j" }, spec: { groups: [{ command: ["true"], ...group }] } };
  expect(() => validateManifest(job)).toThrow(message);
});

it("refuses a limit on a name that GPUs are not counted under", () => {
  const queue = { kind: "Queue", metadata: { name: "q" }, spec: { max: { "gpu/NVIDIA-A100-80GB": 1 } } };
  expect(() => validateManifest(queue)).toThrow('that model is counted as "gpu/a100"');
});
