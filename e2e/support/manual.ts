import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { ROOT } from "./cli.js";

export interface Block {
  readonly language: string;
  readonly text: string;
}

/** The code blocks between a heading of a page in docs/ and the next heading. */
export function blocksUnder(page: string, heading: string): Block[] {
  const tokens = new MarkdownIt().parse(readFileSync(join(ROOT, "docs", page), "utf8"), {});
  const blocks: Block[] = [];
  let current: string | undefined;
  for (const [index, { type, info, content }] of tokens.entries()) {
    if (type === "heading_open") current = tokens[index + 1]?.content;
    if (type === "fence" && current === heading) blocks.push({ language: info, text: content });
  }
  if (blocks.length === 0) throw new Error(`${page} has no code block under "${heading}"`);
  return blocks;
}

/** Makes the edits of a `diff` block in a project. Its first line names the file, and `@@` parts its hunks. */
export function applyDiff(project: string, diff: string): void {
  const [, name, hunks] = /^--- (\S+)\n(.*)$/s.exec(diff) ?? [];
  if (!name || !hunks) throw new Error(`This diff names no file:\n${diff}`);
  const path = join(project, name);
  let text = readFileSync(path, "utf8");
  for (const hunk of hunks.split("@@\n")) {
    const before = hunk.replace(/^\+.*\n/gm, "").replace(/^[- ]/gm, "");
    const after = hunk.replace(/^-.*\n/gm, "").replace(/^[+ ]/gm, "");
    const parts = text.split(before);
    if (parts.length !== 2) throw new Error(`${name} has these lines ${parts.length - 1} times:\n${before}`);
    text = parts.join(after);
  }
  writeFileSync(path, text);
}
