import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

// Keep in step with scripts/install-spark.sh.
const cache = process.getuid?.() === 0 ? "/var/cache" : process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
const folder = process.env.MUSTER_SPARK || join(cache, "muster-spark");
const home = join(folder, "env/lib/python3.12/site-packages/pyspark");

export const SPARK_SUBMIT = join(home, "bin/spark-submit");

export const SPARK_ENV = {
  SPARK_HOME: home,
  JAVA_HOME: join(folder, "env/lib/jvm"),
  PYSPARK_PYTHON: join(folder, "env/bin/python"),
  SPARK_LOCAL_IP: "127.0.0.1",
  // The JVM runs for seconds, so it gains nothing by its optimising compiler.
  JAVA_TOOL_OPTIONS: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
};

/** Why this machine cannot run Spark, or undefined if it can. */
export function whyNoSpark(): string | undefined {
  if (existsSync(join(folder, "installed"))) return undefined;
  return `Spark is not installed in ${folder}; run scripts/install-spark.sh`;
}
