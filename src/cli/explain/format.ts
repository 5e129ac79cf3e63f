import type { ExplainedObject, Explanation } from "../../definitions/explanation.js";
import { colored, type Display, formatColumns, plain } from "../terminal.js";
import { objectName } from "../wording/causes.js";
import { ALSO_ELSEWHERE, describeNamesakes, describeUnknown, describeWhomToAsk } from "../wording/shards.js";
import { controllerOf, type Fact, gistOf, sortOut, storyOf, titleOf } from "../wording/story.js";
import { counted, formatCount, joined } from "../wording/text.js";

const LABEL_WIDTH = "caused by".length;

/** `oncrd explain NAME`: a story for each controller that knows the object, and why the others do not. */
export function formatStories(name: string, explanation: Explanation, display: Display): string {
  const { objects, omitted } = explanation;
  const { known, elsewhere, others, unnamed } = sortOut(objects);
  const parts = known.map((object) => formatStory(object, display));
  const reasons = (facts: readonly Fact[]): string[] =>
    formatColumns(facts, display).map((line) => `  ${line}`);
  if (known.length === 0)
    parts.push([describeUnknown(plain(name), explanation), ...reasons([...elsewhere, ...others])]);
  else {
    // Or a story that ends well here would pass for the whole truth.
    if (elsewhere.length > 0) parts.unshift([ALSO_ELSEWHERE, ...reasons(elsewhere)]);
    if (unnamed > 0)
      parts.push([`${unnamed} other controllers do not have it. Add --controller NAME to see why.`]);
    if (others.length > 0) parts.push(["Other controllers do not have it:", ...reasons(others)]);
  }
  const whomToAsk = describeWhomToAsk(explanation, name).map(plain);
  if (whomToAsk.length > 0) parts.push(whomToAsk);
  const namesakes = describeNamesakes(name, explanation);
  if (namesakes) parts.push([namesakes]);
  if (omitted) parts.push([`${formatCount(omitted)} more are left out. Give a namespace or --controller.`]);
  return parts.map((lines) => lines.join("\n")).join("\n\n");
}

/** `oncrd explain` with no name. */
export function formatProblems(explanation: Explanation, display: Display): string {
  const whomToAsk = describeWhomToAsk(explanation).map(plain);
  return joined("\n\n", formatOwnProblems(explanation, display), whomToAsk.join("\n"));
}

function formatOwnProblems({ objects, omitted, standby, partial }: Explanation, display: Display): string {
  if (standby) return "This replica is not the leader, so it reconciles nothing. Ask the leader.";
  const scope = partial ? ["This replica knows only its own objects. Ask the others about theirs."] : [];
  if (objects.length === 0)
    return [`No object ${partial ? "here " : ""}is failing, stuck or looping.`, ...scope].join("\n");
  const rows = objects.map((object) => [
    controllerOf(object),
    objectName(object),
    { text: object.problem ?? "waiting", color: object.problem ? ("red" as const) : undefined },
    gistOf(object),
  ]);
  const total = counted(objects.length + (omitted ?? 0), "object");
  return [
    ...formatColumns([["CONTROLLER", "OBJECT", "PROBLEM", "DETAIL"], ...rows], display),
    "",
    ...(omitted
      ? [`The list is cut: these are ${objects.length} of ${total} that have a problem or wait.`]
      : []),
    ...scope,
    '"oncrd explain OBJECT" shows what happened to one.',
  ].join("\n");
}

function formatStory(object: ExplainedObject, display: Display): string[] {
  const { facts, episodes } = storyOf(object, display.now);
  const formatFacts = (all: readonly Fact[], indent: string): string[] =>
    all.map(([label, text]) => {
      const color = label === object.problem ? "red" : "gray";
      return `${indent}${colored(plain(label).padEnd(LABEL_WIDTH), color, display)}  ${plain(text)}`;
    });
  return [
    plain(titleOf(object)),
    ...formatFacts(facts, "  "),
    ...episodes.flatMap((episode) => [
      "",
      `  ${colored(plain(episode.headline), episode.failed ? "red" : undefined, display)}`,
      ...formatFacts(episode.facts, "    "),
    ]),
  ];
}
