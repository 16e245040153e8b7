import type { KubeClient, LogOptions } from "../../../kube/index.ts";
import type { Output } from "../../contract.ts";
import type { PodView } from "../cache/pod-view.ts";

/** The kubelet has sent its status by the time it finds a log gone, so its complaint comes as the log's text. */
const COMPLAINT = /^(unable to retrieve container logs for \w+:\/\/|failed to try resolving symlinks in path "\/)/;

/** Likewise if the container is removed while its log is followed, after all of the log. */
const PARTING_WORDS = /rpc error: code = NotFound desc = [^\n]*container "[0-9a-f]{64}"[^\n]*$/;

/** A container's log from its start, as the kubelet has it. */
export async function* streamLog(client: KubeClient, pod: PodView, options: LogOptions): AsyncGenerator<Output, void> {
  let offset = 0;
  for await (const data of client.logs(pod, options)) {
    if (offset === 0 && COMPLAINT.test(data.toString("latin1", 0, 64))) {
      throw new Error(`node ${pod.node} no longer has the log`);
    }
    const tail = PARTING_WORDS.exec(data.toString("latin1", Math.max(data.length - 256, 0)))?.[0] ?? "";
    if (data.length > tail.length) yield { offset, data: data.subarray(0, data.length - tail.length) };
    offset += data.length - tail.length;
  }
}
