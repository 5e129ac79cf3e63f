// Whatever comes from the cluster reaches the page through textContent or an attribute, never as markup.
// Nodes are updated in place, so that a selection, the focus and what is open survive a poll.

import { shorten } from "../../src/cli/wording/text.js";

export function find<Found extends HTMLElement = HTMLElement>(parent: ParentNode, selector: string): Found {
  const node = parent.querySelector<Found>(selector);
  if (node) return node;
  throw new Error(`the page has no ${selector}`);
}

/** Text of a bounded length, which cannot reorder itself or what is beside it. */
export function legible(text: string): string {
  const spelled = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return shorten(text).replace(/\p{Bidi_Control}|(?![\t\r\n])\p{Cc}/gu, spelled);
}

/** Whether changing it would undo the reader's selection. The header is always kept up to date. */
export function isSelected(node: HTMLElement): boolean {
  const selection = getSelection();
  if (selection?.type !== "Range" || !node.closest("main")) return false;
  return selection.toString() !== "" && selection.getRangeAt(0).intersectsNode(node);
}

export function setText(node: HTMLElement, value: string | number = ""): void {
  const text = legible(String(value));
  if (node.textContent !== text && !isSelected(node)) node.textContent = text;
}

/** Sets texts by selector. */
export function fill(parent: ParentNode, texts: Record<string, string | number | undefined>): void {
  for (const [selector, text] of Object.entries(texts)) setText(find(parent, selector), text);
}

/** Keeps one copy of a template for each item, after the parent's own children. */
export function showEach<Item>(
  parent: HTMLElement,
  template: string,
  items: readonly Item[],
  keyOf: (item: Item, index: number) => unknown,
  show: (node: HTMLElement, item: Item, index: number) => void,
): void {
  const copies = [...parent.querySelectorAll<HTMLElement>(":scope > [data-key]")];
  const unused = new Map(copies.map((node) => [node.dataset.key, node]));
  const nodes = items.map((item, index) => {
    const key = JSON.stringify([keyOf(item, index)]);
    const node = unused.get(key) ?? copyOf(template);
    unused.delete(key);
    node.dataset.key = key;
    show(node, item, index);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of copies) if (!kept.has(node) && !isSelected(node)) node.remove();
  arrange(
    parent,
    copies.filter((node) => kept.has(node)),
    nodes,
  );
}

export function position(_: unknown, index: number): number {
  return index;
}

function copyOf(template: string): HTMLElement {
  return find(
    document.importNode(find<HTMLTemplateElement>(document, `template#${template}`).content, true),
    "*",
  );
}

/**
 * Moves few nodes, as the browser holds the scroll position by those that stay. One that has the focus or
 * the selection would lose it, so the others are moved around it.
 */
function arrange(parent: HTMLElement, before: readonly HTMLElement[], after: readonly HTMLElement[]): void {
  const isMovable = (node: HTMLElement): boolean =>
    !node.contains(document.activeElement) && !isSelected(node);
  const places = new Map(after.filter((node) => node.parentNode).map((node, index) => [node, index]));
  const rising = before.filter((node, index) => (places.get(node) ?? index) < index);
  const sinking = before.filter((node, index) => (places.get(node) ?? index) > index);
  for (const node of (rising.length < sinking.length ? rising : sinking).filter(isMovable)) node.remove();

  let next: HTMLElement | null = null;
  for (const node of after.toReversed()) {
    const inPlace = node.parentNode === parent && node.nextElementSibling === next;
    if (!inPlace && isMovable(node)) parent.insertBefore(node, next);
    next = node;
  }
}
