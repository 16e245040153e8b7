import { afterAll, beforeAll } from "vitest";
import { MusterClient } from "../../src/client/client.ts";
import { Installation, type Options } from "../harness/muster.ts";

export const openLocal = (more = {}) => ({
  metadata: { name: "local" },
  spec: { executor: "local", openToUsers: true, options: { capacity: { cpu: 8 } }, ...more },
});

export const localJob = (name: string, command = ["true"], spec = {}) => ({
  kind: "Job",
  metadata: { name },
  spec: { clusters: ["local"], groups: [{ command, resources: { cpu: 0.1 } }], ...spec },
});

export function serveWith(muster: Installation, config: object, options?: Options) {
  return muster.serve(["--config", muster.write("config.yaml", JSON.stringify(config))], options);
}

/** A real server that a file's tests share, and the people who use it. */
export class Team {
  readonly muster = new Installation();
  owner: MusterClient;
  url: string;

  constructor(config: object | (() => Promise<object>), options?: Options) {
    beforeAll(async () => {
      await serveWith(this.muster, typeof config === "function" ? await config() : config, options);
      this.owner = await this.muster.client();
      this.url = this.muster.server().url;
    });
    afterAll(() => this.muster.cleanup());
  }

  /** Somebody with a new token. */
  async person(user: string, terms = {}) {
    const { id, secret } = await this.owner.createToken({ user, ...terms });
    const env = { MUSTER_URL: this.url, MUSTER_TOKEN: secret };
    return { id, secret, env, client: this.clientWith(secret) };
  }

  clientWith(token: string) {
    return new MusterClient({ url: this.url, token });
  }

  get(path: string, token: string, headers = {}) {
    return fetch(this.url + path, { headers: { authorization: `Bearer ${token}`, ...headers } });
  }

  /** The headers of a browser that has signed in to the console with this token. */
  async session(token: string) {
    const ticket = (await this.clientWith(token).ticket()).url.split("#ticket=")[1];
    const headers = { origin: this.url, "content-type": "application/json" };
    const answer = await fetch(`${this.url}/v1/session`, { method: "POST", headers, body: JSON.stringify({ ticket }) });
    const [cookie] = answer.headers.get("set-cookie").split(";");
    return { origin: this.url, cookie, "muster-session-key": (await answer.json()).key };
  }
}
