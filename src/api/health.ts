/**
 * The body of a health check. With `?pid` it names the process, so that a command can tell a replica from the leader
 * that it forwards to.
 */
export function healthOf(url: string): string {
  return url.endsWith("?pid") ? `${process.pid}\n` : "ok\n";
}
