/** This message does not repeat what was given, which may have a password in it. */
export const POSTGRES_URL_RULE = "write postgres://USER@HOST:PORT/DATABASE, and percent-encode any password";

export function isPostgresUrl(text: string): boolean {
  return /^postgres(ql)?:\/\//.test(text) && URL.canParse(text);
}
