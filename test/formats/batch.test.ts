import { expect, test } from "vitest";
import { batchJob, convert, template } from "./convert.ts";

const LOCAL = { clusters: ["local"] };

test("on local, a batch Job names all that it leaves behind", () => {
  const container = {
    command: ["run"],
    args: ["$(A)-$$(A)-$(B)"],
    env: [{ name: "A", value: "1" }],
    ports: [{ containerPort: 1 }],
  };
  const job = batchJob({
    completions: 4,
    parallelism: 2,
    backoffLimitPerIndex: 1,
    podFailurePolicy: { rules: [{ action: "FailJob" }] },
    template: template(container, { tolerations: [{ key: "k" }], terminationGracePeriodSeconds: 5 }),
  });
  const { spec, warned } = convert(job, LOCAL);
  expect(spec).toMatchObject({ gang: "none", parallelism: 2, retries: 1, gracePeriod: "5s" });
  expect(spec.groups).toEqual([
    { name: "main", replicas: 4, image: "img", command: ["run", "1-$(A)-$(B)"], env: { A: "1" } },
  ]);
  expect(warned).toEqual([
    "spec.template.spec.tolerations",
    "spec.template.spec.containers[0].ports",
    "spec.podFailurePolicy",
  ]);
});
