import { Transform } from "node:stream";
import { Relay } from "./relay.ts";

const TIMESTAMPS = /^\d{4}-\d\d-\d\dT\S+ /gm;
const SLOW_BYTES_PER_MS = 200;

/** A relay to the API server that records the logs which pass, so a test can tell a kubelet's losses from its client's. */
export class LogTap extends Relay {
  /** While this is set, the logs that are followed only trickle, which holds the kubelet up. */
  isSlow = false;
  readonly #streams: Buffer[][] = [];

  /** The text that each request for a log has been sent, without timestamps. */
  get served(): string[] {
    return this.#streams.map((chunks) => Buffer.concat(chunks).toString().replace(TIMESTAMPS, ""));
  }

  protected through(path: string): Transform | undefined {
    return path.includes("/log?") ? this.#record(path.includes("follow=true")) : undefined;
  }

  #record(isFollowed: boolean): Transform {
    const chunks = [];
    this.#streams.push(chunks);
    return new Transform({
      transform: (chunk, _, pass) => {
        chunks.push(chunk);
        if (isFollowed && this.isSlow) setTimeout(pass, chunk.length / SLOW_BYTES_PER_MS, null, chunk);
        else pass(null, chunk);
      },
    });
  }
}
