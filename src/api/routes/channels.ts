import type { Control } from "../../control/index.ts";
import { channel } from "../../model/schemas/channel.ts";
import { needs } from "../access/rules.ts";
import { SMALL } from "../bounds/bounds.ts";
import { type App, described, named, pageOf } from "./schemas.ts";

export function channelRoutes(app: App, { audit, notifications }: Control): void {
  app.get(
    "/v1/channels",
    {
      config: needs("viewer", SMALL),
      schema: described("listChannels", "Notification channels, by name", pageOf(channel)),
    },
    ({ actor }) => ({ items: notifications.channels(actor) }),
  );

  app.get(
    "/v1/channels/:name",
    { config: needs("viewer", SMALL), schema: { ...described("getChannel", "One channel", channel), params: named } },
    ({ actor, params }) => notifications.channel(actor, params.name),
  );

  app.post(
    "/v1/channels/:name/test",
    {
      config: needs("admin", SMALL),
      schema: { ...described("testChannel", "Send a test message, and wait for its delivery", channel), params: named },
    },
    async ({ actor, params }) => {
      const { name } = notifications.channel(actor, params.name).metadata;
      audit.record(actor, [`Channel/${name}`]);
      return notifications.test(actor, name);
    },
  );
}
