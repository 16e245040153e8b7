// `npm test`: installs the real programs that it can, runs the tests, and says last which suites this machine could not run.

import { spawnSync } from "node:child_process";
import { whyNoBrowser } from "../test/harness/browser.ts";
import { whyNotInstalled } from "../test/harness/conda.ts";
import { whyNoControlPlane, whyNoProgram, whyNoRealNode } from "../test/harness/kube/tools.ts";
import { whyNoMailpit } from "../test/harness/mailpit.ts";
import { whyNoPostgres } from "../test/harness/postgres.ts";
import { whyNoPyTorch } from "../test/harness/pytorch.ts";
import { whyNoS3 } from "../test/harness/s3.ts";
import { whyNoSlurm } from "../test/harness/slurm.ts";
import { whyNoSmallDisk } from "../test/harness/small-disk.ts";
import { whyNoSpark } from "../test/harness/spark.ts";

// An installer gives its own reason if it fails. With CI=true, the suites that need it then fail too.
for (const part of ["kube", "pytorch", "spark", "seaweedfs", "mailpit", "submitit"])
  spawnSync(`scripts/install-${part}.sh`, { stdio: "inherit" });

const vitest = ["node_modules/vitest/vitest.mjs", "run", ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, vitest, { stdio: "inherit" }).status ?? 1;

const obstacles = {
  "a real PostgreSQL": whyNoPostgres(),
  "a real browser": whyNoBrowser(),
  "a real proxy": whyNoProgram("nginx"),
  "a real API server": whyNoControlPlane(),
  "a real kubelet": whyNoRealNode(),
  "a real PyTorch": whyNoPyTorch(),
  "a real Spark": whyNoSpark(),
  "a real S3 server": whyNoS3(),
  "a real mail server": whyNoMailpit(),
  "a real Slurm": whyNoSlurm(),
  "submitit and dask-jobqueue": whyNotInstalled("submitit"),
  Snakemake: whyNoProgram("snakemake"),
  "a full disk": whyNoSmallDisk(),
};
for (const [part, obstacle] of Object.entries(obstacles)) {
  if (obstacle) console.error(`The suites on ${part} cannot run here: ${obstacle}`);
}
