// Real Spark makes its pods on a real API server. The nodes are fake, so the driver's program runs beside the test, from
// the settings that Spark wrote for its pod.
import { expect, test } from "vitest";
import { namespacedKind } from "../../src/kube/index.ts";
import { convert, object } from "../formats/convert.ts";
import { describeUnless } from "../harness/kube/suites.ts";
import { whyNoControlPlane } from "../harness/kube/tools.ts";
import { SPARK_ENV, SPARK_SUBMIT, whyNoSpark } from "../harness/spark.ts";
import { sharedPlane, site } from "./site.ts";

const CONFIG_MAPS = namespacedKind("v1", "ConfigMap", "configmaps");

const SIZES = {
  "spark.driver.memory": "1500m",
  "spark.executor.instances": "3",
  "spark.executor.cores": "2",
  "spark.executor.memory": "2g",
  "spark.executor.pyspark.memory": "512",
  "spark.memory.offHeap.enabled": "true",
  "spark.memory.offHeap.size": "268435456",
};

/** It keeps its executors until a file appears. */
const PROGRAM = `
import os, time
from pyspark import SparkContext
with SparkContext():
    while not os.path.exists("done"):
        time.sleep(0.1)
`;

const flags = (settings: object) => Object.entries(settings).flatMap(([key, value]) => ["--conf", `${key}=${value}`]);

describeUnless(whyNoControlPlane() ?? whyNoSpark(), "real Spark", () => {
  const plane = sharedPlane();

  test("has its pods queued and bound as one job, and they are the size that Muster works out", async () => {
    const east = await (await site(plane(), 8)).connect();
    const { muster, namespace } = east;
    await east.queue("etl", { max: { cpu: 5 } });
    await east.createPod("ahead", { cpu: 5, metadata: { labels: { "muster.dev/queue": "etl" } } });
    await east.running("ahead", 1);
    const spark = (...args: string[]) =>
      muster.spawnProgram(SPARK_SUBMIT, args, { env: { ...SPARK_ENV, KUBECONFIG: plane().kubeconfig } });

    const settings = {
      ...SIZES,
      "spark.kubernetes.namespace": namespace,
      "spark.kubernetes.container.image": "spark",
      "spark.kubernetes.scheduler.name": "muster",
      "spark.kubernetes.driver.label.muster.dev/queue": "etl",
      "spark.kubernetes.driver.pod.name": "count-driver",
      "spark.kubernetes.submission.waitAppCompletion": false,
    };
    const cluster = ["--master", `k8s://${plane().url}`, "--deploy-mode", "cluster", "--name", "count"];
    const submitted = await spark(...cluster, ...flags(settings), "local:///count.py").result;
    expect(submitted.code, submitted.stderr).toBe(0);
    await expect.poll(() => east.condition("count-driver")).toMatchObject({ reason: "QueueLimit" });
    await east.succeed("ahead", 1);
    const [driverPod] = await east.running("count-driver", 1);

    const [{ data }] = (await plane().client.list(CONFIG_MAPS, { namespace })).filter(
      ({ data }) => data["spark.properties"],
    );
    const onThisHost = {
      "spark.driver.host": "127.0.0.1",
      "spark.driver.port": 0,
      "spark.driver.blockManager.port": 0,
      "spark.ui.enabled": false,
      "spark.local.dir": muster.dir,
      "spark.kubernetes.submitInDriver": false,
      "spark.scheduler.minRegisteredResourcesRatio": 0,
    };
    const properties = muster.write("spark.properties", data["spark.properties"]);
    const driver = spark(
      "--deploy-mode",
      "client",
      "--properties-file",
      properties,
      ...flags(onThisHost),
      muster.write("count.py", PROGRAM),
    );
    const executors = async () =>
      (await east.pods()).filter(({ metadata }) => metadata.labels?.["spark-role"] === "executor");
    const phases = async () => (await executors()).map(({ status }) => status.phase).sort();
    await expect
      .poll(async () => (driver.child.exitCode === null ? phases() : driver.stderr))
      .toEqual(["Pending", "Running", "Running"]);
    const { items } = await (await muster.client()).list("jobs", { allUsers: true, state: "Running" });
    expect(items).toMatchObject([{ spec: { queue: "etl" }, status: { tasks: { Bound: 3, Scheduling: 1 } } }]);

    const application = { type: "Python", image: "spark", sparkConf: SIZES, driver: {}, executor: {} };
    const { groups } = convert(object("sparkoperator.k8s.io/v1beta2", "SparkApplication", application)).spec;
    const requests = [driverPod, (await executors())[0]].map(({ spec }) => spec.containers[0].resources.requests);
    expect(groups.map(({ resources }) => resources)).toEqual(requests);
    expect(groups.map(({ replicas }) => replicas)).toEqual([1, 3]);

    muster.write("done", "");
    expect((await driver.result).code, driver.stderr).toBe(0);
    await east.succeed("count-driver", 1);
    await east.reaches(items[0].metadata.name, { state: "Completed" });
    await expect.poll(() => east.used("etl")).toEqual({});
  });
});
