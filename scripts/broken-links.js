// Finds the links and images of Markdown pages that lead nowhere. It makes no request, so it passes over URLs.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import GithubSlugger from "github-slugger";
import MarkdownIt from "markdown-it";

const markdown = new MarkdownIt({ html: true });
const URL_START = /^([a-z][a-z\d+.-]*:|\/\/)/i;

const tokensOf = (page) => markdown.parse(readFileSync(page, "utf8"), {});

/** Each link's target, with the first line of the paragraph or table row that holds it. */
function linksOf(page) {
  let line = 1;
  return tokensOf(page).flatMap(({ map, children }) => {
    if (map) line = map[0] + 1;
    const targets = (children ?? []).flatMap((child) => child.attrGet("href") ?? child.attrGet("src") ?? []);
    return targets.map((target) => ({ line, target }));
  });
}

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const slugger = new GithubSlugger();
  const headings = tokensOf(page).filter((_, index, tokens) => tokens[index - 1]?.type === "heading_open");
  return headings.map(({ children }) => {
    const texts = children.filter(({ type }) => type === "text" || type === "code_inline");
    return slugger.slug(texts.map(({ content }) => content).join(""));
  });
}

function flawOf(page, target) {
  if (URL_START.test(target)) return undefined;
  const [path, anchor] = target.split("#").map(decodeURIComponent);
  const file = path ? join(dirname(page), path) : page;
  if (!existsSync(file)) return `${file} does not exist`;
  if (!anchor || !file.endsWith(".md") || anchorsOf(file).includes(anchor)) return undefined;
  return `${file} has no heading with that anchor`;
}

/** One message for each broken link of the page. */
export function brokenLinks(page) {
  return linksOf(page).flatMap(({ line, target }) => {
    const flaw = flawOf(page, target);
    return flaw ? `${page}:${line}: the link to ${target} is broken: ${flaw}` : [];
  });
}
