// Each end proves its key by signing both ends' nonces. Over TLS they also sign a value of the connection itself, so
// nobody in between can relay the proofs, whatever certificate it shows. The host goes first: a member gives its
// invitation only to the key that the invitation pins.

import { randomBytes } from "node:crypto";
import type { Clock } from "../../runtime/clock.ts";
import { isSignedBy, type PartyIdentity, type Statement } from "../identity.ts";
import type { Channel } from "./channel.ts";
import { decode, encode, type Message, Refused } from "./messages.ts";

const WITHIN_MS = 10_000;
/** The most unexpected messages, such as repeats of earlier steps, that one step skips. More is not an accident. */
const LONGEST_MESSAGE = 4096;
const MOST_STRAYS = 16;

type Hello = Extract<Message, { type: "hello" }>;

/** Why a member dials, if not to resume its link: to redeem an invitation's secret, or to leave. */
export interface DialPurpose {
  readonly secret?: string;
  readonly isLeaving?: boolean;
}

export interface CallingParty extends DialPurpose {
  readonly party: string;
  readonly key: string;
}

/** Runs the member's side of the handshake, and resolves once the host has let it in. */
export function handshakeAsMember(
  channel: Channel,
  { clock, identity }: { clock: Clock; identity: PartyIdentity },
  { party, hostKey, ...purpose }: DialPurpose & { party: string; hostKey: string },
): Promise<void> {
  return inTime(channel, clock, async () => {
    // With a certificate that is trusted, TLS may end at a proxy in front of the host.
    const isBound = channel.binding !== undefined && !channel.isCertified;
    const hello: Hello = { type: "hello", party, key: identity.key, nonce: newToken(), isBound };
    channel.send(encode(hello));
    const { nonce, signature } = await expect(channel, "challenge").catch((error: unknown) => {
      // The other end has not proved its key yet, so its "Revoked" must not pass for the host's.
      throw error instanceof Refused && error.code === "Revoked" ? new Error(error.message) : error;
    });
    const facts = factsOf(channel, hello, hostKey, nonce);
    if (!isSignedBy(hostKey, ["host", ...facts], signature)) {
      const proxy = isBound ? ", or TLS ends at a proxy whose certificate this machine does not trust" : "";
      throw new Refused("WrongHost", `the server there does not have the host's key${proxy}`);
    }
    channel.send(encode({ type: "proof", signature: identity.sign(["member", ...facts]), ...purpose }));
    await expect(channel, "welcome");
  });
}

/**
 * Runs the host's side of the handshake. `admit` decides on a caller whose key is proved, and throws Refused to turn it
 * away.
 */
export function handshakeAsHost(
  channel: Channel,
  { clock, identity }: { clock: Clock; identity: PartyIdentity },
  admit: (caller: CallingParty) => Promise<void>,
): Promise<CallingParty> {
  return inTime(channel, clock, async () => {
    try {
      const hello = await expect(channel, "hello");
      const nonce = newToken();
      const facts = factsOf(channel, hello, identity.key, nonce);
      channel.send(encode({ type: "challenge", nonce, signature: identity.sign(["host", ...facts]) }));
      const { signature, secret, isLeaving } = await expect(channel, "proof");
      if (!isSignedBy(hello.key, ["member", ...facts], signature))
        throw new Refused("BadProof", "the signature is not valid");
      const caller = { party: hello.party, key: hello.key, secret, isLeaving };
      await admit(caller);
      channel.send(encode({ type: "welcome" }));
      return caller;
    } catch (error) {
      if (error instanceof Refused) channel.send(encode({ type: "refusal", code: error.code, message: error.message }));
      throw error;
    }
  });
}

export function newToken(): string {
  return randomBytes(32).toString("base64url");
}

function factsOf({ binding }: Channel, hello: Hello, hostKey: string, hostNonce: string): Statement[number][] {
  return [hello.party, hello.key, hello.nonce, hostKey, hostNonce, hello.isBound ? (binding ?? "none") : undefined];
}

async function expect<Type extends Message["type"]>(
  channel: Channel,
  type: Type,
): Promise<Extract<Message, { type: Type }>> {
  for (let strays = 0; strays < MOST_STRAYS; strays++) {
    const text = await channel.receive();
    // Anyone may dial, so nothing is parsed that is too long to be a part of a handshake.
    if (text.length > LONGEST_MESSAGE) continue;
    const message = decode(text);
    if (message.type === type) return message as Extract<Message, { type: Type }>;
    if (message.type === "refusal") throw new Refused(message.code, message.message);
  }
  throw new Error(`the other side sent no ${type}`);
}

async function inTime<Result>(channel: Channel, clock: Clock, work: () => Promise<Result>): Promise<Result> {
  const cancel = clock.after(WITHIN_MS, () => channel.close("the other side did not answer in time"));
  try {
    return await work();
  } catch (error) {
    channel.close("the handshake failed");
    throw error;
  } finally {
    cancel();
  }
}
