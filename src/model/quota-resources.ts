// The resources that queues count and nodes do not have.

/** Each task counts as one of these. */
export const PODS = "pods";

/** No resource that a person writes has a space in its name. */
const SEPARATOR = " in ";

/** Names the part of a resource that is used in one node group, such as "cpu in spot". */
export function inNodeGroup(resource: string, group: string): string {
  return resource + SEPARATOR + group;
}

export function splitResource(name: string): { readonly resource: string; readonly group?: string } {
  const [resource = name, group] = name.split(SEPARATOR);
  return { resource, group };
}

export function isOnNodes(resource: string): boolean {
  return resource !== PODS && !resource.includes(SEPARATOR);
}
