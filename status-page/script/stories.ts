import { type Fact, gistOf, storyOf } from "../../src/cli/wording/story.js";
import type { ExplainedObject } from "../../src/definitions/explanation.js";
import { fill, find, position, showEach } from "./dom.js";

interface Listing {
  readonly now: number;
  titleOf(object: ExplainedObject): string;
  /** Whether an object is open when it first appears. */
  readonly opened: boolean;
}

/** A line for each object, which opens to its story. */
export function showObjects(list: HTMLElement, objects: readonly ExplainedObject[], listing: Listing): void {
  showEach(
    list,
    "object",
    objects,
    ({ controller, instance, cluster, namespace, name }) => [controller, instance, cluster, namespace, name],
    (node, object) => {
      if (!node.isConnected) node.toggleAttribute("open", listing.opened);
      node.dataset.tone = object.problem ? "danger" : "calm";
      node.dataset.namespace = object.namespace ?? "";
      node.dataset.name = object.name;
      fill(node, {
        ".problem": object.problem ?? object.state,
        ".title": listing.titleOf(object),
        ".gist": gistOf(object),
      });
      const tell = (): void => {
        if (node.hasAttribute("open")) showStory(node, object, listing.now);
      };
      node.ontoggle = tell;
      tell();
    },
  );
}

/** The objects of a list that the reader has opened, or has the focus on. */
export function beingReadIn(
  list: HTMLElement,
): { namespace: string | undefined; name: string | undefined }[] {
  return [...list.querySelectorAll<HTMLElement>("details[open], details:focus-within")].map(
    ({ dataset }) => ({
      namespace: dataset.namespace || undefined,
      name: dataset.name,
    }),
  );
}

function showStory(node: HTMLElement, object: ExplainedObject, now: number): void {
  const { facts, episodes } = storyOf(object, now);
  showFacts(find(node, ".facts"), facts);
  showEach(
    find(node, ".episodes"),
    "episode",
    episodes,
    ({ id }) => id,
    (item, episode) => {
      item.toggleAttribute("data-failed", episode.failed);
      fill(item, { ".headline": episode.headline });
      showFacts(find(item, ".facts"), episode.facts);
    },
  );
}

export function showFacts(list: HTMLElement, facts: readonly Fact[]): void {
  showEach(list, "fact", facts, position, (item, [dt, dd]) => fill(item, { dt, dd }));
}
