// A Volcano Job on a real kubelet, in a cluster that has no Volcano.
import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { namespacedKind } from "../../src/kube/index.ts";
import { task, template, volcanoJob, yaml } from "../formats/convert.ts";
import { BUSYBOX_IMAGE, RealNode } from "../harness/kube/index.ts";
import { SSH_IMAGE, writeSshImage } from "../harness/kube/ssh-image.ts";
import { describeOnRealNode } from "../harness/kube/suites.ts";
import { Site, sharedPlane } from "./site.ts";

const SECRETS = namespacedKind("v1", "Secret", "secrets");
const COMPLETES = [{ event: "TaskCompleted", action: "CompleteJob" }];

const shell = (script: string, container = {}, spec = {}) =>
  template(
    { image: SSH_IMAGE, command: ["sh", "-c", script], ...container },
    { terminationGracePeriodSeconds: 1, ...spec },
  );
const sshd = (flags = "") =>
  `ssh-keygen -q -t ed25519 -N "" -f /dev/shm/key; /usr/sbin/sshd -e -h /dev/shm/key ${flags}`;

describeOnRealNode("a Volcano Job", () => {
  const plane = sharedPlane();
  beforeAll(async () => {
    await RealNode.start(plane(), {}, writeSshImage);
  });
  const connect = async () => new Site(plane(), await plane().namespace()).connect();

  test("its pods find each other as its plugins promise, and it ends with its client", async () => {
    const east = await connect();
    const example = readFileSync(new URL("../../examples/moving/volcano-job.yaml", import.meta.url), "utf8");
    await east.muster.ok(["submit", "--wait", "-"], { input: example.replaceAll("busybox:1.37", BUSYBOX_IMAGE) });
    expect(await east.muster.ok(["logs", "roll-call", "--task", "client-0"])).toBe("server 0 of 2\nserver 1 of 2");
    expect(await east.status("roll-call")).toMatchObject({ state: "Completed", tasks: { Completed: 1, Killed: 2 } });
  });

  test("an MPI master starts once its workers are ready, and logs in to them with a key that is the job's alone", async () => {
    const east = await connect();
    const { muster, namespace } = east;
    // The first attempt only shows that the workers listen by then. The second is made by another server.
    const master = `[ $MUSTER_ATTEMPT = 1 ] && { ls /ready/worker-0 /ready/worker-1 && sleep 600; exit 1; }
      for host in worker-0 \${MPI_HOST#*,}; do until ssh -o BatchMode=yes $host hostname 2> /dev/null; do sleep 0.2; done; done
      stat -c %a /root/.ssh/id_rsa`;
    const ready = { volumeMounts: [{ name: "ready", mountPath: "/ready" }] };
    const pod = {
      restartPolicy: "OnFailure",
      volumes: [{ name: "ready", hostPath: { path: "/run/ready", type: "DirectoryOrCreate" } }],
    };
    const probe = {
      periodSeconds: 1,
      exec: { command: ["sh", "-c", "netstat -ltn | grep -q ':22 ' && touch /ready/`hostname`"] },
    };
    const job = volcanoJob({
      plugins: { mpi: [] },
      ttlSecondsAfterFinished: 0,
      tasks: [
        task("master", 1, {
          policies: COMPLETES,
          dependsOn: { name: ["worker"] },
          template: shell(master, ready, pod),
        }),
        task("worker", 2, { template: shell(sshd("-D"), { ...ready, readinessProbe: probe }, pod) }),
      ],
    });
    const id = await muster.ok(["submit", "-"], { input: yaml(job) });
    const logs = () => muster.ok(["logs", id, "--task", "master-0"]);
    await east.running(`${id}-master-0-1`, 1);
    await expect.poll(logs).toBe("/ready/worker-0\n/ready/worker-1");

    const secrets = () => plane().client.list(SECRETS, { namespace });
    const [{ data }] = await secrets();
    const key = Buffer.from(data.id_rsa, "base64").toString().split("\n")[2];
    const client = await muster.client();
    const shown = [await client.get("jobs", id), await client.list("events", { job: id }), await east.pods()];
    for (const secret of [key, data.id_rsa.slice(64, 128)]) expect(JSON.stringify(shown)).not.toContain(secret);

    await muster.restart();
    await east.reaches("it", { state: "Running" });
    await muster.ok(["kill", id, "--task", "master-0"]);
    await east.reaches("it", { state: "Completed" });
    expect(await logs()).toBe("worker-0\nworker-1\n600");
    await expect.poll(secrets).toEqual([]);
  });

  test("a user other than root logs in on another port, and every container gets what the plugins give", async () => {
    const { muster } = await connect();
    const script = `${sshd("-p 2222 -o PidFile=none")}; cat /dev/shm/seen; ssh -o BatchMode=yes $VC_ONLY_HOSTS id -un`;
    const look = "echo $VC_TASK_INDEX `cat /etc/volcano/only.host` `ls /home/user/.ssh` > /dev/shm/seen";
    const pod = {
      securityContext: { runAsUser: 1000 },
      initContainers: [{ name: "look", image: SSH_IMAGE, command: ["sh", "-c", look] }],
    };
    const plugins = { env: [], svc: [], ssh: ["--ssh-key-file-path=/home/user/.ssh", "--ssh-port=2222"] };
    const job = volcanoJob({ plugins, tasks: [task("only", 1, { template: shell(script, {}, pod) })] });
    const id = await muster.ok(["submit", "-"], { input: yaml(job) });
    expect(await muster.ok(["logs", id, "--follow"])).toBe(
      "0 localhost authorized_keys config id_rsa id_rsa.pub\nuser",
    );
  });
});
