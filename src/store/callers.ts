// A caller's environment is a whole shell's, with whatever secrets that holds. So it is stored encrypted, under a key
// that is in no database and in no backup.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import type { Caller } from "../model/schemas/job.ts";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export interface Keyring {
  /** The key to encrypt with. It is on disk before this returns. */
  current(): { readonly id: string; readonly key: Buffer };
  /** Throws, and says what to do, if there is no such key. */
  get(id: string): Buffer;
}

export interface StoredCaller {
  readonly workingDir: string;
  readonly keyId: string;
  /** The nonce, the encrypted JSON and the tag, in base64. */
  readonly encryptedEnv: string;
}

export function encryptCaller(keyring: Keyring, { workingDir, env }: Caller): StoredCaller {
  const { id, key } = keyring.current();
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce);
  const parts = [nonce, cipher.update(JSON.stringify(env)), cipher.final(), cipher.getAuthTag()];
  return { workingDir, keyId: id, encryptedEnv: Buffer.concat(parts).toString("base64") };
}

export function decryptCaller(keyring: Keyring, { workingDir, keyId, encryptedEnv }: StoredCaller): Caller {
  const bytes = Buffer.from(encryptedEnv, "base64");
  const decipher = createDecipheriv(CIPHER, keyring.get(keyId), bytes.subarray(0, NONCE_BYTES));
  decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
  const text = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  return { workingDir, env: JSON.parse(text.toString()) };
}
