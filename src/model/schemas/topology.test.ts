import { expect, test } from "vitest";
import { validateManifest } from "./manifest.ts";

const cluster = (...topology) => ({ kind: "Cluster", metadata: { name: "c" }, spec: { executor: "local", topology } });
const job = (topologies, spec = {}) => ({
  kind: "Job",
  metadata: { name: "j" },
  spec: { groups: topologies.map((topology, at) => ({ name: `g${at}`, command: ["true"], topology })), ...spec },
});
const level = (name, label = name) => ({ name, label });
const subGroups = { size: 2, key: "rack" };

test.each([
  [cluster(level("rack", "a"), level("rack", "b")), 'topology[1].name: there are two levels called "rack"'],
  [cluster(level("block", "a"), level("rack", "a")), 'topology[1].label: two levels have the label "a"'],
  [cluster(level("node")), "every cluster has the level"],
  [cluster(level("tier-1")), "count levels from the narrowest"],
  [cluster(...Array.from({ length: 17 }, (_, at) => level(`l${at}`))), "16"],
  [job([{ required: true }]), 'needs a "key"'],
  [job([{ subGroups: { ...subGroups, size: 0 } }]), "subGroups.size"],
  [job([{ subGroups }], { gang: "none" }), "is for gangs"],
  [
    job([
      { name: "all", key: "rack" },
      { name: "all", key: "block" },
    ]),
    'whose topology is called "all"',
  ],
])("a topology that cannot be meant is refused: %#", (manifest, why) => {
  expect(() => validateManifest(manifest)).toThrow(why);
});
