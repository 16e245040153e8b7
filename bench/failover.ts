import { setTimeout as sleep } from "node:timers/promises";
import { PODS } from "../src/kube/index.ts";
import { ControlPlane, createFakeNode, podDraft } from "../test/harness/kube/index.ts";
import { Postgres, whyNoPostgres } from "../test/harness/postgres.ts";
import { type Benchmark, type Figures, seconds } from "./measure.ts";
import { withServer } from "./server.ts";

const PODS_BEFORE = 100;

export const failover: Benchmark = {
  title: "two replicas on PostgreSQL: from a signal to the leader until a pod made after it is bound",
  needsKubernetes: true,
  rounds: 1,
  contenders: {
    SIGKILL: () => measure("SIGKILL"),
    SIGSTOP: () => measure("SIGSTOP"),
    "SIGTERM, which releases the lease": () => measure("SIGTERM"),
  },
};

async function measure(signal: NodeJS.Signals): Promise<Figures | string> {
  const obstacle = whyNoPostgres();
  if (obstacle) return obstacle;
  const [plane, postgres] = await Promise.all([ControlPlane.start(), Postgres.start()]);
  const create = (name: string) => plane.client.create(PODS, podDraft({ name }, { schedulerName: "muster" }));
  const bound = async (name: string): Promise<void> => {
    const { metadata } = await create(name);
    while (!(await plane.client.get(PODS, metadata)).spec.nodeName) await sleep(20);
  };
  try {
    await createFakeNode(plane.client, "node", { resources: { cpu: "1000" } });
    const flags = ["--database", await postgres.create(), "--kubeconfig", plane.kubeconfig];
    return await withServer(flags, ({ pid }) =>
      withServer(flags, async () => {
        await bound("first");
        await Promise.all(Array.from({ length: PODS_BEFORE }, (_, at) => create(`load-${at}`)));
        process.kill(pid, signal);
        // A leader that is stopping could still bind a pod that came at once.
        return { s: await seconds(() => sleep(300).then(() => bound("after"))) };
      }),
    );
  } finally {
    await Promise.all([plane.stop(), postgres.stop()]);
  }
}
