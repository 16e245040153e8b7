import { openLocal, serveWith } from "../access/team.ts";
import { freePort } from "../harness/kube/ports.ts";
import { type Installation, installation } from "../harness/muster.ts";

const local = openLocal({ options: { capacity: { cpu: 8, gpu: 2 } } });

/** A server that keeps its address across restarts, and people who use it from machines of their own. */
export async function teamServer(config: object = {}, server = installation()) {
  const port = await freePort();
  const restart = async () =>
    void (await serveWith(server, { listen: `127.0.0.1:${port}`, clusters: [local], ...config }));
  await restart();
  const person = async (user: string, terms = {}): Promise<Installation> => {
    const { secret } = await (await server.client()).createToken({ user, ...terms });
    const machine = installation();
    Object.assign(machine.env, { MUSTER_URL: `http://127.0.0.1:${port}`, MUSTER_TOKEN: secret });
    return machine;
  };
  return { server, port, restart, person, user: await person("ada") };
}
