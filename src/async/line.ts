/** Keys in order of arrival, each with the time when it arrived. */
export class Line extends Map<string, number> {
  // A new iterator would step over every deleted entry again, which makes draining quadratic.
  #cursor: Iterator<[string, number]> | undefined;

  shift(): [string, number] | undefined {
    if (this.size === 0) return undefined;
    this.#cursor ??= this.entries();
    const entry: [string, number] = this.#cursor.next().value;
    this.delete(entry[0]);
    if (this.size === 0) this.#cursor = undefined;
    return entry;
  }
}
