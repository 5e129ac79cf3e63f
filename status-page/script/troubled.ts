import { objectName } from "../../src/cli/wording/causes.js";
import { formatCount } from "../../src/cli/wording/text.js";
import type { ExplainedObject, Explanation } from "../../src/definitions/explanation.js";
import type { OpenRow } from "./controllers.js";
import { fill, find } from "./dom.js";
import type { Explain } from "./requests.js";
import { beingReadIn, showObjects } from "./stories.js";

/** Fills an open row with its objects that have a problem or wait. */
export async function showTroubled({ node, row }: OpenRow, explain: Explain): Promise<void> {
  const section = find(node, ".troubled");
  section.hidden = !row.objects;
  if (!row.objects) return;
  const list = find(section, ".objects");
  const ofRow = { controller: row.name, instance: row.instance, cluster: row.cluster ?? "host" };
  const listing = await explain(ofRow);
  if (typeof listing === "string") return fill(section, { ".note": listing });
  const listed = listing.document.objects;

  // An object that is being read stays when it recovers, or when others take its place in a list that is cut.
  const names = new Set(listed.map(objectName));
  const dropped = beingReadIn(list).filter((key) => !names.has(objectName(key)));
  const readings = await Promise.all(dropped.map((key) => explain({ ...ofRow, ...key })));
  const kept = readings.flatMap((each) => (typeof each === "string" ? [] : each.document.objects));

  showObjects(list, [...listed, ...kept].sort(byName), {
    now: listing.now,
    titleOf: objectName,
    opened: false,
  });
  fill(section, { ".note": noteOn(listing.document) });
}

function byName(a: ExplainedObject, b: ExplainedObject): number {
  return objectName(a).localeCompare(objectName(b), "en", { numeric: true });
}

function noteOn({ objects: { length }, omitted, partial }: Explanation): string {
  if (length === 0) return `None ${partial ? "of this replica's " : ""}is failing, stuck or looping.`;
  if (!omitted) return "";
  return `The list is cut: these are ${length} of ${formatCount(length + omitted)}. Find any other with Explain, above.`;
}
