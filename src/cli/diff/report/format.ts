// The report for a person who must decide in a minute: a summary, and then what is hardest to undo.
import { idOf } from "../../../kube/objects.js";
import { type Color, colored, type Display, plain } from "../../terminal.js";
import { counted, formatCount, joined } from "../../wording/text.js";
import type { FindingType } from "../findings.js";
import { ACTIONS, type Action, type Change } from "./changes.js";
import { formatFields } from "./format-fields.js";
import { groupsOf, someOf } from "./groups.js";
import { GAPS, type Report } from "./report.js";

const STYLES: Record<Action, { title: string; sign: string; color: Color; named: number }> = {
  delete: { title: "Delete", sign: "-", color: "red", named: 20 },
  replace: { title: "Replace (delete, and create again)", sign: "!", color: "red", named: 20 },
  update: { title: "Update", sign: "~", color: "yellow", named: 3 },
  create: { title: "Create", sign: "+", color: "green", named: 3 },
};
const SECTIONS: readonly (readonly [FindingType, string, Color])[] = [
  ["effect", "Effects (not run, and each call ends at its first)", "magenta"],
  ["failed", "Failed", "red"],
  [
    "cutShort",
    "Cut short (put each outside change in ctx.effect, and only then give --allow-network)",
    "red",
  ],
  ["notRun", "Cannot run", "red"],
  ["idle", "Would not run", "gray"],
  ["unknown", "Not known yet", "gray"],
];
/** Past this many groups in a section, the rest are counted. Deletions and replacements are all shown. */
const MOST_GROUPS = 25;

export function formatReport(report: Report, display: Display): string {
  const section = (title: string, color: Color, groups: string[][], most = MOST_GROUPS): string[] => {
    if (groups.length === 0) return [];
    const more =
      groups.length > most ? [`  and ${formatCount(groups.length - most)} more, which --json shows`] : [];
    return ["", colored(title, color, display), ...groups.slice(0, most).flat(), ...more];
  };
  const changes = ACTIONS.map((action) => {
    const { title, color } = STYLES[action];
    const chosen = report.changes.filter((change) => change.action === action);
    const groups = groupsOf(chosen, likenessOf).map((group) => formatGroup(group, display));
    return section(title, color, groups, color === "red" ? groups.length : undefined);
  });
  const crds = report.crds.map(({ name, action, notes }) => [
    `  ${colored(STYLES[action].sign, STYLES[action].color, display)} ${plain(name)}`,
    ...notes.map((note) => `      ${plain(note)}`),
  ]);
  const findings = SECTIONS.flatMap(([type, title, color]) => {
    const chosen = report.findings.filter((finding) => finding.type === type);
    const groups = groupsOf(chosen, ({ controller, message }) => [controller, message]).map((group) => {
      const [{ controller, message }] = group;
      const objects = group.flatMap(({ object }) => object ?? []);
      const who = joined(", for ", controller ?? "outside any hook", someOf(objects, 3));
      return [`  ${plain(who)}`, `      ${plain(message)}`];
    });
    return section(title, color, groups);
  });
  const lines = [changes.slice(0, 2), section("CRDs", "yellow", crds), changes.slice(2), findings].flat(2);
  return `${[...summaryOf(report, display), ...lines].join("\n")}\n`;
}

function summaryOf({ result, objects, crds, changes, findings }: Report, display: Display): string[] {
  const count = (...types: readonly FindingType[]): number =>
    findings.filter(({ type }) => types.includes(type)).length;
  const parts: string[] = [];
  for (const action of ACTIONS) {
    const { length } = changes.filter((change) => change.action === action);
    if (length > 0)
      parts.push(`${action} ${parts.length === 0 ? counted(length, "object") : formatCount(length)}`);
  }
  if (crds.length > 0) parts.push(`change ${counted(crds.length, "CRD")}`);
  if (count("effect") > 0) parts.push(`run ${counted(count("effect"), "effect")}`);
  const looked = `${counted(objects, "object")} checked.`;
  const would = parts.length > 0 && `This build would ${new Intl.ListFormat("en-GB").format(parts)}.`;
  const hasUnknowns = count("unknown") > 0;
  const caveat = hasUnknowns && 'More may change: see "Not known yet".';
  if (result !== "incomplete")
    return [joined(" ", looked, would || (hasUnknowns ? "No change so far." : "No change."), caveat)];
  const warning = `The preview is incomplete, with ${counted(count(...GAPS), "problem")}.`;
  return [joined(" ", colored(warning, "red", display), looked, would, caveat)];
}

/** Values are left out, as they often have the object's name in them. A new object's fields are not shown. */
function likenessOf({ action, resource, subresource, restartsPods, fields }: Change): unknown {
  return [resource, subresource, restartsPods, action !== "create" && fields.map(({ path }) => path)];
}

function formatGroup(group: readonly [Change, ...Change[]], display: Display): string[] {
  const [{ action, restartsPods }] = group;
  const { sign, color, named } = STYLES[action];
  const names = group.map((change) => joined("@", idOf(change), change.cluster));
  const restarts = restartsPods && `, which restarts ${group.length === 1 ? "its" : "their"} pods`;
  const head = `${formatCount(group.length)} ${kindOf(group[0], group.length)}${restarts ?? ""}: ${someOf(names, named)}`;
  return [
    `  ${colored(sign, color, display)} ${plain(head)}`,
    ...(action === "create" ? [] : formatFields(group, display)),
  ];
}

/** The resource has the plural's spelling, and the kind its capitals. */
function kindOf({ kind, resource, subresource }: Change, count: number): string {
  if (!kind || subresource) return joined("/", resource, subresource);
  if (count === 1) return kind;
  const [plural = ""] = resource.split(".");
  return [...plural].map((letter, at) => (kind[at]?.toLowerCase() === letter ? kind[at] : letter)).join("");
}
