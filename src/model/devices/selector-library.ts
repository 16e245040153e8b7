// What Kubernetes adds to CEL for device selectors: the variable `device`, quantities and versions.
import { Environment } from "@marcbachmann/cel-js";
import { RE2JS } from "re2js";
import SemVer from "semver/classes/semver.js";
import { readQuantity, toNumber, UNIT } from "../quantity.ts";
import { quote } from "../wording.ts";
import type { Attribute, Published } from "./device.ts";

export const LINEAR_MATCHES = "matchesLinearly";
/** The most instructions in a compiled pattern. A match takes time in proportion to them. */
const LARGEST_PATTERN = 500;
const MOST_PATTERNS_KEPT = 1000;

class Quantity {
  constructor(readonly amount: bigint) {}
}

const patterns = new Map<string, RE2JS>();

export const ENVIRONMENT = new Environment({ enableOptionalTypes: true })
  .registerVariable("device", "map<string, dyn>")
  .registerType("Quantity", Quantity)
  .registerType("Semver", SemVer)
  .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, matches)
  .registerFunction(`${LINEAR_MATCHES}(string, string): bool`, matches)
  .registerFunction("string.replace(string, string): string", (text: string, from: string, to: string) =>
    text.replaceAll(from, () => to),
  )
  .registerFunction("dyn.includes(dyn): bool", (within: unknown, item: unknown) =>
    [within]
      .flat()
      .some((each) => (each instanceof SemVer && item instanceof SemVer ? !each.compare(item) : each === item)),
  )
  .registerFunction("quantity(string): Quantity", quantity)
  .registerFunction("isQuantity(string): bool", (text: string) => succeeds(() => quantity(text)))
  .registerFunction("Quantity.sign(): int", ({ amount }: Quantity) => signOf(amount))
  .registerFunction("Quantity.isInteger(): bool", ({ amount }: Quantity) => amount % UNIT === 0n)
  .registerFunction("Quantity.asInteger(): int", asInteger)
  .registerFunction("Quantity.asApproximateFloat(): double", ({ amount }: Quantity) => toNumber(amount))
  .registerFunction("semver(string): Semver", version)
  .registerFunction("semver(string, bool): Semver", version)
  .registerFunction("isSemver(string): bool", (text: string) => succeeds(() => version(text)))
  .registerFunction("isSemver(string, bool): bool", (text: string, loose: boolean) =>
    succeeds(() => version(text, loose)),
  );

for (const part of ["major", "minor", "patch"] as const) {
  ENVIRONMENT.registerFunction(`Semver.${part}(): int`, (each: SemVer) => BigInt(each[part]));
}
for (const [name, sign] of [["add", 1n] as const, ["sub", -1n] as const]) {
  const apply = (a: Quantity, b: bigint): Quantity => new Quantity(a.amount + sign * b);
  ENVIRONMENT.registerFunction(`Quantity.${name}(Quantity): Quantity`, (a: Quantity, b: Quantity) =>
    apply(a, b.amount),
  );
  ENVIRONMENT.registerFunction(`Quantity.${name}(int): Quantity`, (a: Quantity, b: bigint) => apply(a, b * UNIT));
}
registerOrder("Quantity", (a: Quantity, b: Quantity) => signOf(a.amount - b.amount));
registerOrder("Semver", (a: SemVer, b: SemVer) => BigInt(a.compare(b)));

const celDevices = new WeakMap<Published, object>();

/** Returns the value of the variable `device`. */
export function celDevice(device: Published): object {
  const known = celDevices.get(device) ?? {
    driver: device.driver,
    allowMultipleAllocations: device.isShareable,
    attributes: byDomain(device.attributes, toCel),
    capacity: byDomain(device.capacity, ({ value }) => new Quantity(value)),
  };
  celDevices.set(device, known);
  return known;
}

/** A domain that the device has nothing in reads as empty, and not as an error. */
function byDomain<Value>(named: ReadonlyMap<string, Value>, convert: (value: Value) => unknown): Map<string, unknown> {
  const domains = new Map<string, Map<string, unknown>>();
  for (const [key, value] of named) {
    const [domain = "", name = ""] = key.split("/");
    domains.set(domain, (domains.get(domain) ?? new Map<string, unknown>()).set(name, convert(value)));
  }
  // The library knows a map by its constructor, so this cannot be a subclass.
  return Object.assign(domains, { get: getOrEmpty });
}

function getOrEmpty(this: Map<string, unknown>, domain: string): unknown {
  return Map.prototype.get.call(this, domain) ?? new Map();
}

function toCel(value: Attribute): unknown {
  if (typeof value !== "object") return value;
  return "version" in value ? version(value.version) : value.map(toCel);
}

function registerOrder<Value>(type: string, compare: (a: Value, b: Value) => bigint): void {
  ENVIRONMENT.registerFunction(`${type}.compareTo(${type}): int`, compare)
    .registerFunction(`${type}.isGreaterThan(${type}): bool`, (a: Value, b: Value) => compare(a, b) > 0n)
    .registerFunction(`${type}.isLessThan(${type}): bool`, (a: Value, b: Value) => compare(a, b) < 0n)
    .registerOperator(`${type} == ${type}`, (a: Value, b: Value) => compare(a, b) === 0n);
}

function matches(text: string, source: string): boolean {
  const pattern = patterns.get(source) ?? RE2JS.compile(source);
  if (patterns.size >= MOST_PATTERNS_KEPT) patterns.clear();
  patterns.set(source, pattern);
  if (pattern.programSize() > LARGEST_PATTERN) throw new Error(`the pattern ${quote(source)} is too large`);
  return pattern.matcher(text).find();
}

function quantity(text: string): Quantity {
  const amount = readQuantity(text.replace(/^-/, ""))?.amount;
  if (amount === undefined) throw new Error(`${quote(text)} is not a quantity`);
  return new Quantity(text.startsWith("-") ? -amount : amount);
}

function asInteger({ amount }: Quantity): bigint {
  if (amount % UNIT !== 0n) throw new Error("a quantity is not a whole number");
  return amount / UNIT;
}

/** With `loose`, the text may have a leading "v", leading zeros, and fewer than three numbers. */
function version(text: string, loose = false): SemVer {
  if (!loose && !/^\d/.test(text)) throw new Error(`${quote(text)} is not a version`);
  const short = loose && /^v?\d+(\.\d+)?$/.test(text);
  return new SemVer(short ? `${text}.0.0`.split(".", 3).join(".") : text, { loose });
}

function signOf(amount: bigint): bigint {
  return BigInt(Math.sign(Number(amount)));
}

function succeeds(read: () => unknown): boolean {
  try {
    read();
    return true;
  } catch {
    return false;
  }
}
