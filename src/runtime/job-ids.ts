import { randomBytes } from "node:crypto";

/** No letters that are easy to mistake for digits. */
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH = 11;

/**
 * Counts up from 55 random bits. The random start keeps servers and installations apart, and counting keeps a
 * commit's rows on a few pages of each index. An id begins with a letter, as a DNS name must.
 */
export function jobIds(): () => string {
  const digits = randomBytes(LENGTH).map((byte) => byte % ALPHABET.length);
  return () => {
    for (let at = LENGTH - 1; at >= 0; at--) {
      digits[at] = ((digits[at] ?? 0) + 1) % ALPHABET.length;
      if (digits[at] !== 0) break;
    }
    return digits.reduce((id, digit) => id + ALPHABET[digit], "j");
  };
}
