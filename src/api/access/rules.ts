import type { FastifyContextConfig, FastifyRequest } from "fastify";
import { MusterError } from "../../model/errors.ts";
import { includesRole, type Role } from "../../model/roles.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    /** The route needs no token. */
    open?: boolean;
    /** The least role that may call the route. A route that has none, and is not open, refuses everyone. */
    role?: Role;
    /** The route may revoke the caller's own token, and must still answer. */
    revokes?: boolean;
  }
}

/** Makes the `config` of a route that needs a role. Control decides whether the caller may touch a given object. */
export function needs(role: Role): FastifyContextConfig {
  return { role };
}

export function checkRule({ identity, method, is404, routeOptions: { config, url } }: FastifyRequest): void {
  if (is404) return;
  if (!config.role) throw new MusterError("Forbidden", `${method} ${url} does not say who may call it, so nobody may`);
  if (includesRole(identity.role, config.role)) return;
  const has = `${identity.user} has the role ${identity.role}`;
  throw new MusterError("Forbidden", `${method} ${url} needs the role ${config.role}, and ${has}`);
}
