import type { ExplainQuery, Explanation } from "../../definitions/explanation.js";
import { UsageError } from "../flags.js";
import { type Answer, areStrings, ask, documentIn, routeAt } from "../probe-client.js";
import { displayAt, formatJson, plain } from "../terminal.js";
import { objectName } from "../wording/causes.js";
import { storyOf } from "../wording/story.js";
import { formatProblems, formatStories } from "./format.js";
import { targetOf } from "./target.js";

export interface ExplainOptions extends Pick<ExplainQuery, "controller" | "instance" | "cluster"> {
  readonly json?: boolean | undefined;
}

/** `oncrd explain`: prints what a running process knows of one object, or which objects have a problem. */
export async function explain(
  first: string | undefined,
  second: string | undefined,
  { json, ...narrowing }: ExplainOptions,
): Promise<void> {
  const { object, url } = targetOf(first, second);
  const endpoint = routeAt(url, "/statusz/objects");
  for (const [name, value] of Object.entries({ ...object, ...narrowing }))
    if (value !== undefined) endpoint.searchParams.set(name, value);
  const answer = await ask(endpoint);
  refuseUnlessAnswered(answer);
  const document = documentIn(answer, "oncrd's objects", isExplanation);
  const display = displayAt(answer.now);
  if (json) console.log(formatJson(document));
  else
    console.log(
      object ? formatStories(objectName(object), document, display) : formatProblems(document, display),
    );
}

function refuseUnlessAnswered({ source, code, body }: Answer): void {
  if (code === 400) throw new UsageError(plain(body.trim()));
  if (code === 403) {
    throw new Error(
      `${source} answered 403, as it shows objects only to its own machine, at localhost. Run this through "kubectl exec", or use "kubectl port-forward" first.`,
    );
  }
  if (code === 404) {
    throw new Error(`${source} answered 404. Is this the operator's --health-probe-bind-address?`);
  }
}

/** Telling each story is the check of its parts. */
function isExplanation({ objects, replicasToAsk = [] }: Explanation): boolean {
  if (!areStrings(...replicasToAsk)) return false;
  return objects.every((object) => {
    const { facts, episodes } = storyOf(object, 0);
    const texts = [...facts, ...episodes.flatMap((episode) => episode.facts)].flat();
    return areStrings(object.controller, object.name, object.message, ...texts);
  });
}
