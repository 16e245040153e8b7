import { createHash, randomBytes } from "node:crypto";
import type { Person } from "../../../auth/tokens.ts";
import { MusterError } from "../../../model/errors.ts";
import type { OidcTokenRequest } from "../../../model/schemas/sign-in.ts";
import { keepNewest } from "../../../runtime/newest.ts";

const LIFE_MS = 300_000;
const MOST_OUTSTANDING = 1000;

/** Sign-in codes, which a browser hands to the command line. Each works once, and only with the command's verifier. */
export class Codes {
  readonly #issued = new Map<string, { person: Person; challenge: string; expiresAtMs: number }>();

  issue(person: Person, challenge: string): string {
    const code = randomBytes(16).toString("hex");
    this.#issued.set(code, { person, challenge, expiresAtMs: Date.now() + LIFE_MS });
    keepNewest(this.#issued, MOST_OUTSTANDING);
    return code;
  }

  redeem({ code, verifier }: OidcTokenRequest): Person {
    const issued = this.#issued.get(code);
    this.#issued.delete(code);
    const challenge = createHash("sha256").update(verifier).digest("base64url");
    if (issued?.challenge === challenge && issued.expiresAtMs > Date.now()) return issued.person;
    throw new MusterError(
      "Unauthorized",
      "the code is not this login's, or has been used or has expired; log in again",
    );
  }
}
