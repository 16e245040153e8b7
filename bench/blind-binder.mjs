// Binds pods p0, p1, … to the nodes n0, n1, … in turn, with as little work as an HTTP/2 client can do.
import { once } from "node:events";
import { connect } from "node:http2";

const AT_ONCE = 64;
const [{ url, ca, token, pods, nodes }] = await once(process, "message");
const session = connect(url, { ca });
const headers = { ":method": "POST", authorization: `Bearer ${token}`, "content-type": "application/json" };
let next = 0;

async function keepBinding() {
  for (let at = next++; at < pods; at = next++) {
    const request = session.request({ ...headers, ":path": `/api/v1/namespaces/default/pods/p${at}/binding` });
    request.end(JSON.stringify({ metadata: { name: `p${at}` }, target: { name: `n${at % nodes}` } })).resume();
    const [{ ":status": status }] = await once(request, "response");
    if (status !== 201) throw new Error(`the bind of p${at} was answered with ${status}`);
  }
}

await Promise.all(Array.from({ length: AT_ONCE }, keepBinding));
session.close();
