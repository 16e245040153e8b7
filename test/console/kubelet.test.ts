import { expect, test } from "vitest";
import { BUSYBOX_IMAGE, RealNode } from "../harness/kube/index.ts";
import { describeOnRealNode } from "../harness/kube/suites.ts";
import { Site, sharedPlane } from "../kubernetes/site.ts";
import { describeInBrowser, inShell, logLines, paste, press, shows, visit } from "./visitor.ts";

const BATCH_JOB = `apiVersion: batch/v1
kind: Job
metadata:
  name: pasted
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: ${BUSYBOX_IMAGE}
        command: [sh, -c, 'echo started; until [ -e /tmp/go ]; do sleep 0.2; done; cat /tmp/go']
        resources:
          requests: {cpu: 100m}
`;

describeOnRealNode("on a real kubelet", () => {
  describeInBrowser("the console", () => {
    const plane = sharedPlane();

    test("a pasted batch Job runs in a pod, with its log and a shell", async () => {
      await RealNode.start(plane());
      const { muster } = await new Site(plane(), await plane().namespace()).connect();
      const page = await visit(await muster.ok(["console", "--no-open"]));
      await press(page, "Submit");
      await paste(page, BATCH_JOB);
      await shows(page, "pasted", ".dry-run");
      await press(page, "Submit the job", "Logs");
      await expect.poll(() => logLines(page)).toEqual(["started"]);
      await press(page, "Terminal");
      await inShell(page, "echo $(readlink -f /bin/sh):$((6 * 7))", ":42");
      await page.keyboard.type("echo from the shell > /tmp/word; mv /tmp/word /tmp/go\n");
      await shows(page, "Completed", ".page-title");
      await press(page, "Logs");
      await expect.poll(() => logLines(page)).toEqual(["started", "from the shell"]);
      await press(page, "Summary");
      await shows(page, "east", ".facts");
    });
  });
});
