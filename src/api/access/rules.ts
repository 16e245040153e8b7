import type { FastifyContextConfig, FastifyRequest } from "fastify";
import { MusterError } from "../../model/errors.ts";
import { includesRole, type Role } from "../../model/roles.ts";
import type { Bounds } from "../bounds/bounds.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    /** The route needs no token. */
    open?: boolean;
    /** The least role that may call the route. A route that has none, and is not open, refuses everyone. */
    role?: Role;
    /** The route is open, and checks for itself that the token is a swarm member's. */
    forMembers?: boolean;
    /** The route may revoke the caller's own token, and must still answer. */
    revokes?: boolean;
  }
}

/** Makes the `config` of a route that needs a role. Control decides whether the caller may touch a given object. */
export function needs(role: Role, bounds: Bounds): FastifyContextConfig {
  return { role, bounds };
}

/** Makes the `config` of a route that needs no token. */
export function openToAll(bounds: Bounds): FastifyContextConfig {
  return { open: true, bounds };
}

export function checkRule({ identity, method, is404, routeOptions: { config, url } }: FastifyRequest): void {
  if (is404) return;
  if (!config.role) throw new MusterError("Forbidden", `${method} ${url} does not say who may call it, so nobody may`);
  if (includesRole(identity.role, config.role)) return;
  const has = `${identity.user} has the role ${identity.role}`;
  throw new MusterError("Forbidden", `${method} ${url} needs the role ${config.role}, and ${has}`);
}
