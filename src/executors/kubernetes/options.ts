import { z } from "zod";
import { parseDuration } from "../../model/duration.ts";
import * as field from "../../model/schemas/fields.ts";
import { maxLogSize } from "../logs/max-size.ts";

const timeout = field.duration.refine((written) => parseDuration(written) > 0, {
  error: "must be longer than zero",
  when: ({ issues }) => issues.length === 0,
});

const amounts = z.record(field.qualifiedName, field.text(64)).optional();

export const kubernetesOptions = z
  .strictObject({
    /** The path of a kubeconfig on the server's disk. */
    kubeconfig: z.string().min(1).optional(),
    /** The text of a kubeconfig. */
    kubeconfigData: z.string().min(1).optional(),
    context: z.string().min(1).optional(),
    namespace: field.dnsLabel().optional(),
    schedulerNames: z.array(field.objectName).default(["muster"]),
    leaseNamespace: field.dnsLabel().default("kube-system"),
    /** Whether a PodGroup is Muster's while nothing says whose it is. */
    unclaimedPodGroups: z.boolean().default(true),
    /** Whether an admission controller vouches for YuniKorn's `user.info` annotation on every pod. */
    trustUserInfo: z.boolean().default(false),
    gpuResource: field.qualifiedName.default("nvidia.com/gpu"),
    gpuModelLabel: field.qualifiedName.default("nvidia.com/gpu.product"),
    /** The DRA drivers whose devices count as `gpu`. By default, those whose names begin with `gpu.`. */
    gpuDrivers: z.array(field.objectName).max(64).optional(),
    /** Other schedulers' pods of a lower priority than this give way to Muster's pods of a higher one than theirs. */
    displaceBelowPriority: z.int32().default(0),
    /** Where pods reach this server. */
    serverUrl: z.url({ protocol: /^https?$/, error: "must be a URL, such as http://muster.muster:8080" }).optional(),
    /** The cap on each log, which is parsed to bytes. */
    maxLogSize,
    autoscaling: z.boolean().default(false),
    scaleUpTimeout: timeout.prefault("15m"),
    /** The image of the sidecar that moves files, for a task whose own image has no sh or tar. */
    sidecarImage: z.string().min(1).max(1024).default("busybox:1.37"),
    /** By default the sidecar requests nothing, so that a task fits wherever it would without files. */
    sidecarResources: z
      .strictObject({ requests: amounts, limits: amounts })
      .default({ requests: { cpu: "0", memory: "0" }, limits: { memory: "256Mi" } }),
    /** How long a pod keeps its outputs for a server that is away. */
    outputsTimeout: timeout.prefault("24h"),
  })
  .refine(({ kubeconfig, kubeconfigData }) => kubeconfig === undefined || kubeconfigData === undefined, {
    path: ["kubeconfigData"],
    error: 'cannot be given with "kubeconfig"; keep one',
  })
  .refine((options) => options.context === undefined || (options.kubeconfig ?? options.kubeconfigData) !== undefined, {
    path: ["context"],
    error: "names part of a kubeconfig, and there is none",
  });

export type KubernetesOptions = z.output<typeof kubernetesOptions>;
