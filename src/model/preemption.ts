/**
 * Whether a job's priority leaves its owner's other jobs running. A namespace is not one person, and a PriorityClass
 * means the same whoever made the pods, so by default the work of a namespace spares nothing.
 */
export function sparesOwn(owner: string, { preemptOwn }: { readonly preemptOwn?: boolean }): boolean {
  return !(preemptOwn ?? owner.startsWith("namespace:"));
}
