import { MusterError } from "./errors.ts";
import { splitResource } from "./quota-resources.ts";
import { quote } from "./wording.ts";

/** Amounts are whole thousandths in a bigint, so sums and comparisons are exact at any size. */
export const UNIT = 1000n;

const LARGEST = (2n ** 63n - 1n) * UNIT;
const BINARY = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const QUANTITY = /^\+?(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?(?:[eE]([+-]?\d{1,2})|([KMGTPE]i)|([numkMGTPE]))?$/;

export interface Quantity {
  /** The amount in thousandths, rounded up as Kubernetes does. */
  readonly amount: bigint;
  readonly rounded: boolean;
  readonly suffix: string | undefined;
}

/** Reads Kubernetes' notation, or gives undefined. */
export function readQuantity(text: string): Quantity | undefined {
  const match = QUANTITY.exec(text);
  if (!match) return undefined;
  const [, whole, fraction = "", exponent, binary, decimal] = match;
  const power = 3 - fraction.length + Number(exponent ?? DECIMAL[decimal ?? ""] ?? 0);
  const digits = BigInt(whole + fraction) << BigInt(10 * (BINARY.indexOf(binary ?? "") + 1));
  const numerator = digits * 10n ** BigInt(Math.max(power, 0));
  const divisor = 10n ** BigInt(Math.max(-power, 0));
  const amount = (numerator + divisor - 1n) / divisor;
  return { amount, rounded: numerator % divisor !== 0n, suffix: binary ?? decimal };
}

export function isBytes(resource: string): boolean {
  return /^(memory|storage|ephemeral-storage|hugepages-.*)$/.test(splitResource(resource).resource);
}

/** Reads an amount that a person wrote. What could mean two things is refused, with the spellings to use. */
export function parseQuantity(resource: string, written: string | number): bigint {
  const text = String(written).trim();
  const refuse = (why: string): MusterError => new MusterError("Invalid", `${quote(text)} ${why}`);
  if (typeof written === "number" && written > Number.MAX_SAFE_INTEGER) {
    throw refuse("is too large to be exact as a number; write it as a string");
  }
  const quantity = readQuantity(text);
  if (!quantity) throw refuse(text.startsWith("-") ? "is negative" : `is not a quantity; ${spellings(resource, text)}`);
  const { amount, rounded, suffix } = quantity;
  if (amount > LARGEST) throw refuse(`is too large; the most is ${LARGEST / UNIT}`);
  if (!isBytes(resource)) {
    if (rounded) throw refuse("is finer than the smallest step, 0.001");
    return amount;
  }
  if (suffix === undefined && amount > 0n) {
    throw refuse(`has no unit, and could mean bytes or megabytes; write ${text}Mi or ${text}Gi, for example`);
  }
  if (suffix !== undefined && (DECIMAL[suffix] ?? 0) < 0) {
    throw refuse(`would be a fraction of a byte; write ${text.slice(0, -1)}Mi or ${text.slice(0, -1)}M`);
  }
  return ((amount + UNIT - 1n) / UNIT) * UNIT;
}

function spellings(resource: string, text: string): string {
  if (/^\d+,\d{1,2}$/.test(text)) return `write ${text.replace(",", ".")}`;
  if (!isBytes(resource)) return "write a number such as 2, 0.5 or 500m";
  const [, number, letter] = /^(\d+(?:\.\d+)?) *([kmgtpe])i?b?$/i.exec(text) ?? [];
  if (number === undefined || letter === undefined) return "write a size such as 512Mi or 4Gi";
  const prefix = letter.toUpperCase();
  return `write ${number}${prefix}i (powers of 1024) or ${number}${prefix === "K" ? "k" : prefix} (powers of 1000)`;
}

/** The exact amount, in a spelling that `parseQuantity` reads back. */
export function formatQuantity(resource: string, amount: bigint): string {
  if (!isBytes(resource) || amount === 0n) return thousandths(amount);
  for (let step = 6; step >= 1; step--) {
    const binary = UNIT << BigInt(10 * step);
    if (amount % binary === 0n) return `${amount / binary}${BINARY[step - 1]}`;
    const decimal = UNIT * 1000n ** BigInt(step);
    if (amount % decimal === 0n) return `${amount / decimal}${"kMGTPE"[step - 1]}`;
  }
  return `${thousandths(amount / UNIT)}k`;
}

/** An amount for reading: sizes are cut to two decimals of their largest unit. */
export function showQuantity(resource: string, amount: bigint): string {
  const exact = formatQuantity(resource, amount);
  return !isBytes(resource) || amount < UNIT << 10n || /^\d{1,4}\D/.test(exact) ? exact : showSize(amount);
}

/** A size of 1Ki or more, cut to two decimals of its largest binary unit. */
export function showSize(amount: bigint): string {
  const step = BINARY.findLastIndex((_, at) => amount >= UNIT << BigInt(10 * (at + 1)));
  return `${thousandths(((amount >> BigInt(10 * (step + 1))) / 10n) * 10n)}${BINARY[step]}`;
}

function thousandths(amount: bigint): string {
  const [whole, fraction] = [amount / UNIT, amount % UNIT];
  return fraction === 0n ? `${whole}` : `${whole}.${`${fraction}`.padStart(3, "0").replace(/0+$/, "")}`;
}

/** Returns an amount in its plain unit, such as cores, bytes or GPUs. */
export function toNumber(amount = 0n): number {
  return Number(amount) / Number(UNIT);
}
