import { describe, expect, test } from "vitest";
import { readLines, readTable } from "../../src/formats/parameter-files.ts";

const file = (content: string | Uint8Array) => ({ name: "runs.csv", bytes: Buffer.from(content) });
const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le");

describe("a table", () => {
  const expected = {
    columns: ["learning rate", "id", "note"],
    rows: [
      ["0.10", "007", "no"],
      ["1e-3", "", 'a, b; "c"\nd'],
    ],
  };
  const saved = (by: string, end = "\n") =>
    [`learning rate${by}id${by}note`, `0.10${by}007${by}no`, `1e-3${by}${by}"a, b; ""c""${end}d"`, ""].join(end);

  test.each([
    ["commas", saved(",")],
    ["a BOM and CRLF", `\uFEFF${saved(",", "\r\n")}`],
    ["semicolons", saved(";")],
    ["tabs in UTF-16", utf16(saved("\t", "\r\n"))],
    ["a sep= line", `sep=|\r\n${saved("|")}`],
    ["spaces after the commas", saved(", ")],
    ["empty rows and columns", `,,,\n${saved(",").replace(/(note|no|d")\n/g, "$1,,\n")},,,,\n\n`],
    [
      "the rows' numbers, as pandas and R write them",
      `"",${saved(",").replace("0.10", "0,0.10").replace("1e-3", "1,1e-3")}`,
    ],
    ["its headings again", saved(",").replace("no\n", "no\nlearning rate,id,note\n")],
  ])("with %s gives the same text", (_, content) => {
    expect(readTable(file(content))).toEqual(expected);
  });

  test("keeps decimal commas, and a comma in a heading, where semicolons separate", () => {
    expect(readTable(file("size, mm;n\n0,5;1\n2;3\n")).rows).toEqual([
      ["0,5", "1"],
      ["2", "3"],
    ]);
  });

  test.each([
    ["My sweep\nlr,seed\n1,2\n", 'runs.csv:2: "seed" is in column 2, which has no heading on line 1'],
    ["0.1,1\n0.2,2\n", 'runs.csv:1: "0.1" cannot name a parameter'],
    ['a,b\n"x\ny",1\n2\n', "runs.csv:4: this row has 1 cell, and line 1 has 2 headings"],
    ['a,b\n1,2\n"3,4\n5,6\n', "runs.csv:3: the quotation marks"],
    ["a,b;c\n1,2;3\n", 'runs.csv:1: the columns could be separated by "," or ";"'],
    ["a,a\n1,2\n", 'two parameters are called "a"'],
    ["a b,a_b\n1,2\n", "would both be the variable a_b"],
    ["a,b\n", "has no row of values"],
    ["\n", "is empty"],
    ["PK\x03\x04\0\0", "expected a table saved as CSV"],
    [Buffer.from("a,b\n1,caf\xe9\n", "latin1"), "runs.csv:2:6: this is not valid UTF-8"],
  ])("%j is refused with its cause", (content, message) => {
    expect(() => readTable(file(content))).toThrow(message);
  });
});

test("lines are taken whole, but for blank ones", () => {
  expect(readLines(file(utf16('a b, "c"\r\n\r\n# 007\r\n')))).toEqual(['a b, "c"', "# 007"]);
  expect(() => readLines(file(" \n"))).toThrow("has no line of values");
  expect(() => readLines(file("x\n".repeat(1_000_001)))).toThrow("more than 1000000 lines");
});
