import type { Closers } from "./closers.ts";
import type { ListenAddress, ServerContext } from "./context.ts";
import type { Leader } from "./leader.ts";
import { addressOf, listenOn, listenSecurely, OWN_COMMANDS, overTls, urlOf } from "./listening.ts";

/** Has a server that is alone on its database listen, and returns the address for this machine's own commands. */
export async function listenAlone(
  { config, listen, log }: ServerContext,
  { app, federation }: Leader,
  closers: Closers,
): Promise<ListenAddress> {
  const { tls, advertise } = config;
  const open = async (address: ListenAddress): Promise<ListenAddress> => {
    if (!tls) return listenOn(app, address);
    const listener = await listenSecurely((socket) => app.server.emit("connection", socket), address, tls, log);
    closers.add(() => listener.close(app.close()));
    return addressOf(listener);
  };
  const own = tls && (await listenOn(app, OWN_COMMANDS));
  // Members still dial the port that their invitations named.
  const known = listen.port === 0 ? federation.knownPort : undefined;
  const front = await (known === undefined ? open(listen) : open({ ...listen, port: known }).catch(() => open(listen)));
  const url = tls ? overTls(urlOf(front)) : urlOf(front);
  federation.hosting.address = { url: advertise ?? url, chosenPort: listen.port === 0 ? front.port : undefined };
  return own ?? front;
}
