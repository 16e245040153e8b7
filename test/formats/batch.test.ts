import { expect, test } from "vitest";
import { batchJob, convert, object, template } from "./convert.ts";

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
    template: template(container, { tolerations: [{ key: "k" }], terminationGracePeriodSeconds: 5 }),
  });
  const { spec, warned } = convert(job, LOCAL);
  expect(spec).toMatchObject({ gang: "none", parallelism: 2, retries: 1, gracePeriod: "5s" });
  expect(spec.groups).toEqual([
    { name: "main", replicas: 4, image: "img", command: ["run", "1-$(A)-$(B)"], env: { A: "1" } },
  ]);
  expect(warned).toEqual(["spec.template.spec.tolerations", "spec.template.spec.containers[0].ports"]);
});

test("on local, a batch Job ends by its own rules", () => {
  const onExit = (action: string, operator: string, values: number[]) => ({
    action,
    onExitCodes: { operator, values },
  });
  const rules = [onExit("FailJob", "In", [42]), onExit("Ignore", "In", [0, 7])];
  const successPolicy = { rules: [{ succeededCount: 3 }, { succeededCount: 2 }] };
  const { spec } = convert(batchJob({ completions: 4, podFailurePolicy: { rules }, successPolicy }), LOCAL);
  expect(spec.minSuccess).toBe(2);
  expect(spec.groups[0].policies).toEqual([
    { exitCodes: [42], action: "failJob" },
    { exitCodes: [7], action: "restartTask", retries: 1000 },
    { action: "restartTask" },
    { action: "failJob" },
  ]);
  const others = { backoffLimitPerIndex: 1, podFailurePolicy: { rules: [onExit("FailIndex", "NotIn", [1])] } };
  const [policy, ...rest] = convert(batchJob({ completions: 4, ...others }), LOCAL).spec.groups[0].policies;
  expect([policy.action, policy.exitCodes.slice(0, 2), rest]).toEqual(["continue", [2, 3], []]);
});

const pod = (spec: object) => object("v1", "Pod", template({}, spec).spec);

test("a Pod that kubectl printed is placed anew, and waits for no other scheduler's gate", () => {
  const printed = pod({ nodeName: "n", schedulingGates: [{ name: "kueue.x-k8s.io/admission" }] });
  const { spec, warned } = convert({ ...printed, status: { phase: "Running" } });
  expect([spec.groups[0].podTemplate, warned]).toEqual([undefined, ["spec.nodeName"]]);
});

test("a Pod keeps its resource claims", () => {
  const resourceClaims = [{ name: "gpu", resourceClaimTemplateName: "one" }];
  const resources = { claims: [{ name: "gpu" }] };
  const containers = [{ name: "main", image: "x", resources }];
  expect(convert(pod({ resourceClaims, containers })).spec.groups[0].podTemplate.spec).toEqual({
    resourceClaims,
    containers: [{ name: "main", resources }],
  });
});

test.each([
  [pod({ nodeName: "n" }), {}, "spec.nodeName: would pass the queue by"],
  [pod({ subdomain: "peers" }), {}, "spec.subdomain: cannot be kept"],
  [pod({ schedulingGates: [{ name: "example.com/data" }] }), {}, "spec.schedulingGates[0]: nothing could lift it"],
  [batchJob({ completions: 2, successPolicy: { rules: [{ succeededIndexes: "0" }] } }), LOCAL, "succeededIndexes: "],
  [
    batchJob({ template: template({ command: ["x"], volumeMounts: [{ name: "v", mountPath: "/data" }] }) }),
    LOCAL,
    "volumeMounts[0]: cannot be mounted on local",
  ],
])("what would run wrongly is refused by name: %#", (manifest, options, cause) => {
  expect(() => convert(manifest, options)).toThrow(cause);
});
