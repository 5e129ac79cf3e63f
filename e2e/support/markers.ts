// A comment `// Prevents: a lost change.` in the product marks the code below it as the place of a planted bug.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseAst } from "vitest/node";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const MARKER = /\/\/ Prevents: (.+)\.$/gm;

/** Of each sort of statement or property, the part that gives its value. */
const VALUE_OF = {
  IfStatement: (node) => node.test,
  ReturnStatement: (node) => node.argument,
  VariableDeclaration: (node) => node.declarations[0].init,
  ExpressionStatement: ({ expression }) =>
    expression.type === "AssignmentExpression" ? expression.right : expression,
};

/** An edit that removes the marked statement or property. */
export const DROP = Symbol("drop");

/** Every marker in the product. `at` is where the code that it marks begins. */
export function findMarkers(): { name: string; file: string; at: number }[] {
  return ["src", "controllers"]
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true }).map((path) => join(ROOT, folder, path)),
    )
    .filter((file) => file.endsWith(".ts"))
    .flatMap((file) => {
      const text = readFileSync(file, "utf8");
      return [...text.matchAll(MARKER)].map(({ 1: name, index }) => {
        const [comments] = /^(\/\/.*\s*)+/.exec(text.slice(index));
        return { name, file, at: index + comments.length };
      });
    });
}

/**
 * The text of each file that `edits` changes. `edits` has an edit for each marker's name: `DROP`, a value to put
 * in place of the marked one, or a function from the code of the marked value to other code.
 */
export function editedFiles(edits, markers = findMarkers()): Map<string, string> {
  const places = Object.keys(edits).map((name) => {
    const found = markers.filter((marker) => marker.name === name);
    if (found.length === 1) return found[0];
    throw new Error(
      `the product must have the comment "// Prevents: ${name}." once, and has it ${found.length} times`,
    );
  });
  const files = new Map<string, string>();
  // From the last to the first, so that no edit moves the place of another.
  for (const { name, file, at } of places.sort((a, b) => b.at - a.at))
    files.set(file, edited(files.get(file) ?? readFileSync(file, "utf8"), at, edits[name]));
  return files;
}

export function edited(text: string, at: number, edit): string {
  const node = markedNode(parseAst(text, { lang: "ts", preserveParens: true }), at);
  if (!node) throw new Error(`no statement, property or expression begins at: ${text.slice(at, at + 60)}`);
  const replace = ({ start, end }, code) => text.slice(0, start) + code + text.slice(end);
  if (edit === DROP) return replace(node, node.type === "Property" ? "...{}" : ";");
  const value = node.type === "Property" ? node.value : (VALUE_OF[node.type]?.(node) ?? node);
  const code = typeof edit === "function" ? edit(text.slice(value.start, value.end)) : JSON.stringify(edit);
  return replace(value, `${node.shorthand ? `${node.key.name}: ` : ""}(${code})`);
}

/** The largest node that begins at `at`. Of `a && b` or `a ? b : c`, though, only `a`. */
function markedNode(node, at: number) {
  if (node.start === at && !["Program", "LogicalExpression", "ConditionalExpression"].includes(node.type))
    return node;
  return Object.values(node)
    .flat()
    .filter((child) => child?.start <= at && at < child.end)
    .map((child) => markedNode(child, at))[0];
}
