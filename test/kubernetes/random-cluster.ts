// A random cluster, and random pods for it, that between them use every filter.
import { Draws } from "./draws.ts";

const HOST = "kubernetes.io/hostname";
const ZONE = "topology.kubernetes.io/zone";
const OLD_ZONE = "failure-domain.beta.kubernetes.io/zone";
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const ZONES = ["a", "b", "c"];
const NODES = Array.from({ length: 24 }, (_, at) => `node-${at}`);
const NAMESPACES = ["red", "green", "blue"];
const APPS = ["web", "db", "cache", "train", "serve", "batch"];

export class RandomCluster extends Draws {
  /** Namespaces, nodes, storage classes, volumes and claims, each with its `kind`. */
  readonly objects = [];
  readonly pods = [];

  constructor(seed: string, pods: number) {
    super(seed);
    for (const name of NAMESPACES) this.#add("Namespace", { name, labels: { tier: name === "red" ? "prod" : "test" } });
    for (const name of NODES) this.#addNode(name);
    const provisioner = "example.com/disk";
    const late = { provisioner, volumeBindingMode: "WaitForFirstConsumer" };
    const allowedTopologies = [{ matchLabelExpressions: [{ key: ZONE, values: ["a"] }] }];
    this.#add("StorageClass", { name: "immediate" }, { provisioner });
    this.#add("StorageClass", { name: "late" }, late);
    this.#add("StorageClass", { name: "zonal" }, { ...late, allowedTopologies });
    for (const namespace of NAMESPACES) this.#addBoundClaim(namespace, "solo", {}, "ReadWriteOncePod");
    for (let at = 0; at < pods; at++) this.pods.push(this.#pod(`pod-${at}`));
  }

  #add(kind, metadata, fields = {}) {
    this.objects.push({ kind, metadata, ...fields });
  }

  #addNode(name) {
    const labels = {
      [HOST]: name,
      [ZONE]: this.maybe(0.85, () => this.pick(...ZONES)),
      disk: this.pick("ssd", "hdd", undefined),
      generation: this.pick("1", "5", "12", "new", undefined),
    };
    const effect = this.pick("NoSchedule", "NoExecute", "PreferNoSchedule");
    const taints = this.maybe(0.25, () => [{ key: "team", value: this.pick("x", "y", undefined), effect }]);
    const allocatable = {
      cpu: this.pick("8", "16", "32"),
      memory: this.pick("16Gi", "64G"),
      "nvidia.com/gpu": this.pick("2", "8", undefined),
      pods: name === NODES[0] ? "2" : this.pick("4", "110", "110", "110"),
    };
    const spec = { taints, unschedulable: NODES.slice(-2).includes(name) };
    this.#add("Node", { name, labels }, { spec, status: { allocatable, capacity: allocatable } });
  }

  #addClaim(metadata, spec, status?) {
    const defaults = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    this.#add("PersistentVolumeClaim", metadata, { spec: { ...defaults, ...spec }, status });
  }

  #addBoundClaim(namespace, name, { labels, nodeAffinity }, mode = "ReadWriteOnce") {
    const volumeName = `${namespace}-${name}`;
    const spec = { accessModes: [mode], capacity: { storage: "1Gi" }, hostPath: { path: "/data" }, nodeAffinity };
    this.#add("PersistentVolume", { name: volumeName, labels }, { spec });
    const annotations = { "pv.kubernetes.io/bind-completed": "yes" };
    this.#addClaim({ namespace, name, annotations }, { accessModes: [mode], volumeName }, { phase: "Bound" });
  }

  /** Each new claim has one user: that those who share one go to one node is a rule of Muster's own. */
  #claimFor(namespace, name): string {
    const kind = this.pick("solo", "affinity", "affinity", "zone", "zone", "zonal", "selected", "unusable");
    if (kind === "solo") return "solo";
    if (kind === "affinity") {
      const nodeSelectorTerms = this.oneOrTwo(() => ({ matchExpressions: [this.#nodeRequirement()] }));
      this.#addBoundClaim(namespace, name, { nodeAffinity: { required: { nodeSelectorTerms } } });
    } else if (kind === "zone") {
      this.#addBoundClaim(namespace, name, { labels: { [this.pick(ZONE, OLD_ZONE)]: this.pick("a", "b__c") } });
    } else if (kind === "selected") {
      const annotations = { "volume.kubernetes.io/selected-node": this.pick(...NODES) };
      this.#addClaim({ namespace, name, annotations }, { storageClassName: "late" });
    } else if (kind === "zonal") {
      this.#addClaim({ namespace, name }, { storageClassName: "zonal" });
    } else {
      this.maybe(0.5, () => this.#addClaim({ namespace, name }, { storageClassName: "immediate" }));
    }
    return name;
  }

  #nodeRequirement() {
    return this.pick(
      {
        key: ZONE,
        operator: this.pick("In", "NotIn"),
        values: [...new Set(this.oneOrTwo(() => this.pick(...ZONES)))],
      },
      { key: "disk", operator: this.pick("Exists", "DoesNotExist") },
      { key: "generation", operator: this.pick("Gt", "Lt"), values: [this.pick("1", "5", "9")] },
    );
  }

  #podSelector(app) {
    const other = this.pick(...APPS);
    return this.pick(
      { matchLabels: { app } },
      { matchLabels: { app } },
      { matchLabels: { app: other } },
      { matchExpressions: [{ key: "app", operator: "In", values: [app, other] }] },
      { matchLabels: { app }, matchExpressions: [{ key: "canary", operator: this.pick("Exists", "DoesNotExist") }] },
      { matchLabels: { app: other }, matchExpressions: [{ key: "canary", operator: "NotIn", values: ["yes"] }] },
    );
  }

  #podTerm(app, ...topologyKeys) {
    const labelSelector = this.maybe(0.95, () => this.#podSelector(app));
    return {
      topologyKey: this.pick(...topologyKeys),
      labelSelector,
      namespaces: this.maybe(0.2, () => [this.pick(...NAMESPACES)]),
      namespaceSelector: this.maybe(0.3, () => this.pick({}, { matchLabels: { tier: "test" } })),
      ...(labelSelector && this.pick({}, {}, { matchLabelKeys: ["version"] }, { mismatchLabelKeys: ["version"] })),
    };
  }

  #spread(app, topologyKey) {
    const labelSelector = this.pick(this.#podSelector(app), { matchLabels: { app } }, { matchLabels: { app } }, {});
    return {
      topologyKey,
      labelSelector,
      whenUnsatisfiable: this.pick("DoNotSchedule", "DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"),
      maxSkew: this.pick(1, 1, 1, 2),
      matchLabelKeys: this.maybe(0.2, () => ["version"]),
      nodeAffinityPolicy: this.pick("Honor", "Ignore", "Ignore", undefined),
      nodeTaintsPolicy: this.pick("Honor", "Ignore", undefined),
    };
  }

  #container(name) {
    const amounts = {
      cpu: this.maybe(0.08, () => this.pick("3", "6", "40")) ?? this.pick("50m", "0.25"),
      memory: this.maybe(0.05, () => "15Gi") ?? this.pick("64Mi", "1e8"),
    };
    const gpus = this.maybe(0.08, () => ({ "nvidia.com/gpu": this.pick("1", "3", "9") }));
    const port = () => ({
      containerPort: 80,
      hostPort: 80,
      protocol: this.pick("TCP", "UDP", undefined),
      hostIP: this.pick("10.0.0.1", "10.0.0.2", "0.0.0.0", undefined),
    });
    return {
      name,
      image: "none",
      resources: this.pick({ requests: amounts, limits: gpus }, { limits: { ...amounts, ...gpus } }),
      ports: this.maybe(name === "main" ? 0.25 : 0, () => [port()]),
    };
  }

  #pod(name) {
    const [namespace, app] = [this.pick("red", ...NAMESPACES), this.pick(...APPS)];
    const labels = { app, version: this.pick("1", "2"), canary: this.maybe(0.3, () => "yes") };
    // A pod that may go anywhere fits somewhere, which says little. So most are held to one node.
    const pin = this.maybe(0.65, () => [{ key: "metadata.name", operator: "In", values: [this.pick(...NODES)] }]);
    const nodeSelectorTerms =
      this.maybe(0.15, () =>
        this.oneOrTwo(() => ({ matchFields: pin, matchExpressions: [this.#nodeRequirement()] })),
      ) ??
      (pin && [{ matchFields: pin }]);
    const toleration = () =>
      this.pick(
        { operator: "Exists" },
        { key: "team", operator: "Exists", effect: this.pick("NoSchedule", "NoExecute", undefined) },
        { key: "team", value: this.pick("x", "y", undefined) },
        { key: "node.kubernetes.io/unschedulable", operator: "Exists", effect: "NoSchedule" },
      );
    const spreads = () =>
      this.pick([ZONE], [HOST], [ZONE, HOST], ["disk"])
        .map((key) => this.#spread(app, key))
        .map((each) =>
          each.whenUnsatisfiable === "DoNotSchedule" ? { ...each, minDomains: this.pick(1, 1, 5) } : each,
        );
    const initContainer = (_, at) => ({
      ...this.#container(`init-${at}`),
      restartPolicy: this.pick("Always", undefined),
    });
    const spec = {
      containers: [this.#container("main")],
      initContainers: this.maybe(0.2, () => this.oneOrTwo(initContainer)),
      nodeSelector: this.maybe(0.08, () => ({ disk: this.pick("ssd", "hdd") })),
      tolerations: this.maybe(0.5, () => this.oneOrTwo(toleration)),
      affinity: {
        nodeAffinity: nodeSelectorTerms && { [REQUIRED]: { nodeSelectorTerms } },
        podAffinity: this.maybe(0.15, () => ({
          [REQUIRED]: this.oneOrTwo(() => this.#podTerm(app, ZONE, ZONE, HOST)),
        })),
        podAntiAffinity: this.maybe(0.15, () => ({
          [REQUIRED]: this.oneOrTwo(() => this.#podTerm(app, ZONE, HOST, HOST)),
        })),
      },
      topologySpreadConstraints: this.maybe(0.3, spreads),
      volumes: this.maybe(0.2, () => [
        { name: "data", persistentVolumeClaim: { claimName: this.#claimFor(namespace, name) } },
      ]),
      schedulingGates: this.maybe(0.02, () => [{ name: "example.com/gate" }]),
    };
    // Without the fields that are undefined, as on the wire.
    return JSON.parse(JSON.stringify({ metadata: { name, namespace, labels }, spec }));
  }
}
