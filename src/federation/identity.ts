import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  sign,
  verify,
} from "node:crypto";
import type { PartyServices } from "../control/index.ts";
import { IDENTITY, type IdentityRecord } from "../store/federation-records.ts";

/** What is signed. The first word gives the purpose, so that a signature for one purpose is of no use for another. */
export type Statement = readonly [purpose: string, ...facts: (string | number | undefined)[]];

/** Who this installation is to others: a name, and an Ed25519 key that is made once and kept in the database. */
export class PartyIdentity {
  /** The public key. */
  readonly key: string;
  readonly #privateKey: KeyObject;
  #record: IdentityRecord;

  constructor(
    private readonly services: Pick<PartyServices, "committer">,
    stored: IdentityRecord | undefined,
  ) {
    this.#record = stored ?? { privateKey: newPrivateKey() };
    this.#privateKey = createPrivateKey(this.#record.privateKey);
    this.key = createPublicKey(this.#privateKey).export({ format: "jwk" }).x ?? "";
    if (!stored) this.update({});
  }

  get name(): string | undefined {
    return this.#record.name;
  }

  get port(): number | undefined {
    return this.#record.port;
  }

  update(fields: Pick<IdentityRecord, "name" | "port">): void {
    this.#record = { ...this.#record, ...fields };
    this.services.committer.changes.collections.set(IDENTITY, "own", this.#record);
  }

  sign(statement: Statement): string {
    return sign(null, bytesOf(statement), this.#privateKey).toString("base64url");
  }
}

export function isSignedBy(key: string, statement: Statement, signature: string): boolean {
  try {
    const publicKey = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x: key } });
    return verify(null, bytesOf(statement), publicKey, Buffer.from(signature, "base64url"));
  } catch {
    return false;
  }
}

/** Returns a digest of a key that is short enough for two people to read to each other. */
export function fingerprintOf(key: string): string {
  const digits = createHash("sha256").update(Buffer.from(key, "base64url")).digest("hex").slice(0, 32);
  return digits.replace(/(.{4})(?=.)/g, "$1-");
}

function newPrivateKey(): string {
  return generateKeyPairSync("ed25519").privateKey.export({ format: "pem", type: "pkcs8" }).toString();
}

function bytesOf(statement: Statement): Buffer {
  return Buffer.from(JSON.stringify(["muster", ...statement]));
}
