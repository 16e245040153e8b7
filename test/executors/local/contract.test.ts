import { executorContract } from "../contract.ts";
import { LocalSite } from "./site.ts";

executorContract("local", () => new LocalSite());
