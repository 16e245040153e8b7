/** Like `Object.assign`, and says whether any field was different. */
export function assignChanged<Target extends object>(target: Target, fields: Partial<Target>): boolean {
  let isChanged = false;
  for (const key in fields) {
    if (target[key] === fields[key]) continue;
    target[key] = fields[key] as Target[typeof key];
    isChanged = true;
  }
  return isChanged;
}
