import {
  ALSO_ELSEWHERE,
  describeNamesakes,
  describeUnknown,
  describeWhomToAsk,
} from "../../src/cli/wording/shards.js";
import { sortOut, titleOf } from "../../src/cli/wording/story.js";
import { formatCount, joined } from "../../src/cli/wording/text.js";
import type { Explanation } from "../../src/definitions/explanation.js";
import { fill, find } from "./dom.js";
import type { Explain, Reading } from "./requests.js";
import { showFacts, showObjects } from "./stories.js";

const NOTHING: Reading<Explanation> = { document: { objects: [] }, now: 0 };

export function followLookups(onChange: () => void): void {
  const section = find(document, "#found");
  const input = find<HTMLInputElement>(document, "#lookup input");
  function lookUp(): void {
    section.dataset.asked = input.value.trim();
    section.hidden = section.dataset.asked === "";
    onChange();
  }
  find(document, "#lookup").onsubmit = (event) => {
    event.preventDefault();
    lookUp();
  };
  find(section, "button").onclick = () => {
    input.value = "";
    input.focus();
    lookUp();
  };
}

/** Shows the object that the reader asked for, healthy or not, or why no controller has it. */
export async function showLookup(explain: Explain): Promise<void> {
  const section = find(document, "#found");
  const { asked } = section.dataset;
  if (!asked) return;
  const [, namespace, name] = /^(?:([^/]*)\/)?(.*)$/.exec(asked) ?? [];
  const answer = await explain({ namespace, name });
  if (section.dataset.asked !== asked) return;

  const { document: found, now } = typeof answer === "string" ? NOTHING : answer;
  const { known, elsewhere, others, unnamed } = sortOut(found.objects);
  showObjects(find(section, ".objects"), known, { now, titleOf, opened: true });
  showFacts(find(section, ".elsewhere"), elsewhere);
  showFacts(find(section, ".others"), others);
  const note = joined(
    " ",
    known.length === 0 ? describeUnknown(asked, found) : `What is known of ${asked}.`,
    describeNamesakes(asked, found),
    unnamed > 0 && `${unnamed} other controllers do not have it.`,
    found.omitted ? `The list is cut: ${formatCount(found.omitted)} more are left out.` : "",
    known.length > 0 && elsewhere.length > 0 && ALSO_ELSEWHERE,
  );
  fill(section, {
    ".note": typeof answer === "string" ? answer : note,
    ".ask": describeWhomToAsk(found, asked).join("\n"),
  });
}
