import { z } from "zod";
import * as field from "./fields.ts";

export const signInMethods = z.object({
  oidcUrl: z.string().optional().describe("Where a browser starts to sign in with the identity provider"),
});
export type SignInMethods = z.output<typeof signInMethods>;

export const oidcStartQuery = z.strictObject({
  challenge: field
    .patterned(/^[\w-]{43}$/, 43, "send a SHA-256 in base64url")
    .optional()
    .describe("For a command line: the SHA-256 of its verifier, in base64url. Without it, the console is opened"),
  port: z.coerce
    .number<number>()
    .int()
    .min(1)
    .max(65_535)
    .optional()
    .describe("Where on 127.0.0.1 the command line waits for its code. Without it, the code is shown"),
});

export const oidcTokenRequest = z.strictObject({ code: z.string().max(256), verifier: z.string().max(256) });
export type OidcTokenRequest = z.output<typeof oidcTokenRequest>;
