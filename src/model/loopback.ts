/** Whether a name or an address, as a URL or a socket gives it, is on loopback. */
export function isLoopback(host: string): boolean {
  return /^(localhost|\[?::1\]?|(::ffff:)?127(\.\d+){3})$/.test(host);
}
