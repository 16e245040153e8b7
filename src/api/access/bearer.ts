import type { IncomingHttpHeaders } from "node:http";

export function bearerOf({ headers }: { readonly headers: IncomingHttpHeaders }): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
}
