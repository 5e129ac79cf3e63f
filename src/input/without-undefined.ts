/** A copy without the fields that are `undefined`, so that objects which say the same compare as equal. */
export function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}
