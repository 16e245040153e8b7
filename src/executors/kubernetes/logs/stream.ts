import type { KubeClient, LogOptions } from "../../../kube/index.ts";
import type { Output } from "../../contract.ts";
import type { PodView } from "../cache/pod-view.ts";

/** The kubelet has sent its status by the time it finds a log gone, so its complaint comes as the log's text. */
const COMPLAINT = /^(unable to retrieve container logs for \w+:\/\/|failed to try resolving symlinks in path "\/)/;

/** A container's log from its start, as the kubelet has it. */
export async function* streamLog(client: KubeClient, pod: PodView, options: LogOptions): AsyncGenerator<Output, void> {
  let offset = 0;
  for await (const data of client.logs(pod, options)) {
    if (offset === 0 && COMPLAINT.test(data.toString("latin1", 0, 64))) {
      throw new Error(`node ${pod.node} no longer has the log`);
    }
    yield { offset, data };
    offset += data.length;
  }
}
