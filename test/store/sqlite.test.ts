import { sql } from "kysely";
import { expect, test } from "vitest";
import { openSqlite } from "../../src/store/sqlite.ts";
import { ADA, rig } from "../control/rig.ts";
import { storeContract } from "./contract/index.ts";

storeContract("SQLite", () => openSqlite(":memory:"));

test("while the database is full nothing is acknowledged or launched, and afterwards nothing is lost", async () => {
  const muster = await rig(8);
  await muster.submit("early");
  await sql`pragma max_page_count = 1`.execute(muster.database);
  const large = { group: { env: { A: "a".repeat(100_000) } } };
  await expect(muster.submit("caught", large)).rejects.toThrow(
    "cannot write to the database: database or disk is full; deleting jobs frees room; this request may still take effect",
  );
  await expect(muster.submit("late")).rejects.toMatchObject({
    code: "Unavailable",
    message: expect.stringMatching(/is full; deleting jobs frees room$/),
  });
  await muster.finish("early");
  expect([await muster.states("early"), muster.running("caught")]).toEqual([["Running"], []]);

  await sql`pragma max_page_count = 100000`.execute(muster.database);
  await muster.clock.advance(10_000);
  const { items } = await muster.control.reads.jobs(ADA, { limit: 10 });
  expect(items.map(({ metadata, status }) => `${metadata.name} ${status.state}`)).toEqual([
    "caught Running",
    "early Completed",
  ]);
});
