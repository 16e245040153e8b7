import { expect, test } from "vitest";
import { shortNames } from "../../console/pages/nodes/short-names.ts";

test.each([
  [
    ["h100-01", "node-1.example.org"],
    ["h100-01", "node-1.example.org"],
  ],
  [["ip-10-0-123-45.eu-west-1.compute.internal"], ["ip-10-0-123-45"]],
  [["gke-research-prod-us-central1-a3-highgpu-8g-pool-1a2b3c4d-x7k2"], ["…pool-1a2b3c4d-x7k2"]],
  [
    ["aks-train-31415926-standard-nd96-0001", "aks-serve-31415926-standard-nd96-0001"],
    ["…train…0001", "…serve…0001"],
  ],
  [
    ["worker.rack-one.dc.example.org", "worker.rack-two.dc.example.org"],
    ["…one…worker", "…two…worker"],
  ],
])("%j are shown as %j", (names, shown) => {
  expect([...shortNames(names).values()]).toEqual(shown);
});

test("names that no short form tells apart are shown whole", () => {
  const names = ["a-x", "a-y", "b-x"].map((start) => `${start}-standard-nd96-amsr-0001`);
  expect(new Set(shortNames(names).values()).size).toBe(3);
});
