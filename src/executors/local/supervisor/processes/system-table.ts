import { existsSync } from "node:fs";
import { procfsTable } from "./procfs.ts";
import { psTable } from "./ps.ts";
import type { ProcessTable } from "./table.ts";

/** This machine's processes: from /proc where there is one, and otherwise from `ps`. */
export const processTable: ProcessTable = existsSync("/proc/self/stat") ? procfsTable() : psTable();
