import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { FastifyContextConfig } from "fastify";
import { onTestFinished } from "vitest";
import { createApp } from "../../src/api/app.ts";
import { serverConfig } from "../../src/model/schemas/config.ts";
import { rig } from "../control/rig.ts";

/** The API in this process, with every route that it has registered, those that its description hides too. */
export async function bareApp() {
  const routes: Record<string, FastifyContextConfig> = {};
  const collect = ({ fastify }) =>
    fastify.addHook("onRoute", ({ method, url, config }) => {
      for (const each of [method].flat()) routes[`${each} ${url}`] = config;
    });
  subscribe("fastify.initialization", collect);
  const { control } = await rig(1);
  const app = await createApp({ ...serverConfig.parse({}), control, federation: {}, token: "own", user: "root" });
  unsubscribe("fastify.initialization", collect);
  onTestFinished(() => app.close());
  return { app, routes };
}
