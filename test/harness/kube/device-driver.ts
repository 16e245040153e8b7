// The node's side of a DRA driver, which a real kubelet calls over gRPC before it starts a pod with claims.
import { once } from "node:events";
import { chmodSync, renameSync } from "node:fs";
import { createServer } from "node:http2";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { RESOURCE_CLAIMS } from "../../../src/kube/index.ts";
import type { ControlPlane } from "./control-plane.ts";
import { DRIVER } from "./devices.ts";
import type { RealNode } from "./real-node.ts";

/** Every field that matters in these messages is text or a message, which protobuf writes as a length and bytes. */
function encode(...fields: [number, string | Buffer][]): Buffer {
  const varint = (value: number): number[] => (value < 128 ? [value] : [(value % 128) + 128, ...varint(value >> 7)]);
  return Buffer.concat(
    fields.flatMap(([tag, value]) => [
      Buffer.from([tag * 8 + 2, ...varint(Buffer.byteLength(value))]),
      Buffer.from(value),
    ]),
  );
}

function decode(message: Buffer): Buffer[] {
  if (message.length === 0) return [];
  const [start, length] = message[1] < 128 ? [2, message[1]] : [3, (message[1] % 128) + message[2] * 128];
  return [message.subarray(start, start + length), ...decode(message.subarray(start + length))];
}

/** Returns the names of the devices that the kubelet has had prepared, and not yet released, by the claim's UID. */
export async function startDeviceDriver(plane: ControlPlane, node: RealNode): Promise<Map<string, string[]>> {
  const prepared = new Map<string, string[]>();
  const forEachClaim = (answer) => async (request: Buffer) => {
    const entries = decode(request).map(async (claim) => {
      const [namespace, uid, name] = decode(claim).map(String);
      return [1, encode([1, uid], [2, await answer({ namespace, uid, name })])];
    });
    return encode(...(await Promise.all(entries)));
  };
  const methods = {
    GetInfo: () => encode([1, "DRAPlugin"], [2, DRIVER], [4, "v1.DRAPlugin"]),
    NotifyRegistrationStatus: () => encode(),
    NodePrepareResources: forEachClaim(async (ref) => {
      const { results } = (await plane.client.get(RESOURCE_CLAIMS, ref)).status.allocation.devices;
      prepared.set(
        ref.uid,
        results.map(({ device }) => device),
      );
      return encode(...results.map(({ request, pool, device }) => [1, encode([1, request], [2, pool], [3, device])]));
    }),
    NodeUnprepareResources: forEachClaim(({ uid }) => {
      prepared.delete(uid);
      return encode();
    }),
  };
  const server = createServer(async (request, response) => {
    const method = methods[request.url.split("/").at(-1)];
    const message = await method?.((await buffer(request)).subarray(5));
    response.writeHead(200, { "content-type": "application/grpc" });
    response.addTrailers({ "grpc-status": method ? "0" : "12" });
    const header = Buffer.alloc(5);
    header.writeUInt32BE(message?.length ?? 0, 1);
    response.end(message ? Buffer.concat([header, message]) : "");
  });
  // The kubelet calls as soon as the socket is in its folder, so it gets there only once it is open to all.
  const socket = join(node.folder, "driver.sock");
  await once(server.listen(socket), "listening");
  chmodSync(socket, 0o777);
  renameSync(socket, join(node.folder, "plugins", "driver.sock"));
  plane.onStop(() => server.close());
  return prepared;
}
