import type { Cluster } from "../../../src/model/schemas/cluster.ts";
import { amountOf } from "../../ui/amounts.ts";

/** Manifests to start from, which suit the clusters that there are. */
export function examplesFor(clusters: readonly Cluster[]): Map<string, string> {
  const withImages = clusters.filter(({ status }) => status.capabilities.includes("images"));
  const hasGpus = withImages.some(({ status }) => amountOf(status.capacity, "gpu") > 0);
  const job = (name: string, spec: string[], replicas: number, script: string): string =>
    [
      "kind: Job",
      "metadata:",
      `  name: ${name}`,
      "spec:",
      "  queue: default",
      ...(withImages.length === 0 && clusters[0] ? [`  clusters: [${clusters[0].metadata.name}]`] : []),
      "  timeLimit: 10m # with a limit, it can fill gaps ahead of larger jobs",
      ...spec.map((line) => `  ${line}`),
      "  groups:",
      "    - name: worker",
      `      replicas: ${replicas}`,
      ...(withImages.length > 0 ? ["      image: busybox"] : []),
      `      command: [sh, -c, '${script}']`,
      `      resources: {cpu: 0.25${hasGpus ? ", gpu: 1" : ""}}`,
      "",
    ].join("\n");
  return new Map([
    ["Gang", job("hello", [], 2, 'echo "rank $RANK of $WORLD_SIZE"; sleep 60')],
    ["Array", job("sweep", ["gang: none", "parallelism: 4"], 20, 'echo "trial $MUSTER_INDEX"; sleep 5')],
    ["Pipeline", [job("prepare", [], 1, "sleep 10"), job("train", ["after: [prepare]"], 2, "sleep 30")].join("---\n")],
  ]);
}
