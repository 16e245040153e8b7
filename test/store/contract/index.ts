import { describe } from "vitest";
import { commits } from "./commits.ts";
import { migrations } from "./migrations.ts";
import { queries } from "./queries.ts";
import type { Create } from "./stores.ts";

/** What the store must do on every database. `create` gives an empty one. */
export function storeContract(name: string, create: Create) {
  describe(`the store on ${name}`, () => {
    for (const tests of [commits, queries, migrations]) tests(create);
  });
}
