/** Where a signed-in page sends its session's key. A WebSocket cannot set headers, so it offers a subprotocol. */
export const SESSION_KEY = { header: "muster-session-key", protocol: "muster.session-key." } as const;
