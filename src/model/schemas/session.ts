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

export const downloadRequest = z.strictObject({
  path: z
    .string()
    .max(16_384)
    .regex(/^\/v1\/[!-~]*$/, "write a path that starts with /v1/, encoded as in a URL")
    .describe("The route to GET, with its query"),
  fileName: z.string().min(1).max(255).describe("What the browser is to save the answer as"),
});
export type DownloadRequest = z.infer<typeof downloadRequest>;

export const downloadTicket = z.object({
  ticket: z.string().describe("For GET /v1/downloads/{ticket}. It works once, and only with the session's cookie"),
  expiresAt: z.string(),
});
export type DownloadTicket = z.infer<typeof downloadTicket>;

export const sessionRequest = z.strictObject({ ticket: z.string().max(256) });

export const session = z.object({
  key: z.string().describe("The half of the session that the page keeps; the other half is a cookie"),
  expiresAt: z.string(),
});
export type Session = z.infer<typeof session>;
