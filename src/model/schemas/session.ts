import { z } from "zod";

export const ticketRequest = z.strictObject({
  url: z
    .url({ protocol: /^https?$/ })
    .max(2048)
    .describe("The server's URL, as the browser will open it"),
});

export const ticket = z.object({
  url: z.string().describe("Opens the console, signed in. It works once"),
  expiresAt: z.string(),
});
export type Ticket = z.infer<typeof ticket>;

export const sessionRequest = z.strictObject({ ticket: z.string().max(256) });

export const session = z.object({
  key: z.string().describe("The half of the session that the page keeps; the other half is a cookie"),
  expiresAt: z.string(),
});
export type Session = z.infer<typeof session>;
