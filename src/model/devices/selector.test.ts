import { describe, expect, it } from "vitest";
import { selectorFor } from "./selector.ts";

const DOMAIN = "gpu.nvidia.com";
const named = (all) => new Map(Object.entries(all).map(([name, value]) => [`${DOMAIN}/${name}`, value]));
const device = {
  driver: DOMAIN,
  isShareable: false,
  taints: [],
  counters: [],
  attributes: named({ productName: "NVIDIA H100", index: 3n, cuda: { version: "9.0.0" }, isHealthy: true }),
  capacity: named({ memory: { value: 80n * 2n ** 30n * 1000n } }),
};
const written = (expression) =>
  expression.replaceAll("$A", `device.attributes["${DOMAIN}"]`).replaceAll("$C", `device.capacity["${DOMAIN}"]`);
const evaluate = (expression) => selectorFor(written(expression)).matches(device);

describe("a device selector", () => {
  it.each([
    ["device.driver == 'gpu.nvidia.com' && $A.productName.lowerAscii().matches('^.*h100.*$')", true],
    ["$A.productName.matches(r'(?i)a\\d+')", false],
    ["$A.productName.split(' ').exists(word, word.lowerAscii() in ['h100', 'a100'])", true],
    ["$C.memory.compareTo(quantity('10Gi')) >= 0 && $C.memory == quantity('81920Mi')", true],
    ["$C.memory.isGreaterThan(quantity('80Gi'))", false],
    ["$A.cuda.isGreaterThan(semver('8.10.0')) && $A.cuda.major() == 9", true],
    ["cel.bind(gpu, $A, gpu.index in [1, 3] && gpu.isHealthy)", true],
    ["has($A.index) && !has($A.colour) && 'matches'.matches('m')", true],
    ["has(device.attributes['other.example.com'].index)", false],
    ["$A.?colour.orValue('none') == 'none'", true],
    ["$A.colour == 'red' || true", true],
    ["device.allowMultipleAllocations", false],
    // A pattern that backtracks would not finish this.
    [`'${"a".repeat(200)}!'.matches('^(a+)+$')`, false],
  ])("%s is %s", (expression, result) => expect(evaluate(expression)).toBe(result));

  it.each([
    ["$A.colour == 'red'", "No such key: colour"],
    ["$A.index", "its result is not true or false"],
    ["$A.index ==", "Unexpected token"],
    ["url('a').getHost() == ''", "url(string)"],
    ["device.constructor == 1", "constructor"],
    ["$C.memory == quantity('much')", "much"],
    ["$A.productName.matches('(?=x)')", "(?="],
    ["$A.all(a, $A.all(b, $A.all(c, $A.all(d, a != d))))", "more than 250000 steps"],
    [`'${"a".repeat(10_240)}' == ''`, "longer than 10240 characters"],
  ])("%s fails", (expression, why) => expect(() => evaluate(expression)).toThrow(why));
});
