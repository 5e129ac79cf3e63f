/** What `read` returns, or `undefined` if it throws: for input that may be anything, where the cause is of no use. */
export function unlessThrows<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
