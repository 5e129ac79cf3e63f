/** The headings under which `--help` lists the commands. */
export const COMMAND_GROUPS = {
  write: "Write an operator:",
  release: "Release it:",
  run: "Run it, and look into it:",
} as const;

/** The end of a command's help: each example is a comment, and the words that follow `oncrd`. */
export function examples(...entries: readonly (readonly [comment: string, words: string])[]): string {
  const lines = entries.map(([comment, words]) => `  # ${comment}\n  oncrd ${words}`);
  return `\nExamples:\n${lines.join("\n\n")}`;
}
