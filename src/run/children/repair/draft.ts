// What a repair would make of one version of a child. It sends no request.
import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../../input/validation.js";
import type { KubeObject, UntypedObject } from "../../../kube/objects.js";
import { type Fate, type FateFacts, fateOf } from "./fates.js";
import { type FieldSet, valueAt } from "./field-sets.js";
import type { Holders } from "./managers.js";
import { type Extra, merge } from "./merge.js";
import { lostSinceBackup } from "./restored.js";

export interface DraftFacts extends FateFacts {
  readonly child: KubeObject;
  readonly holders: Holders;
  readonly wanted: KubeObject;
  /** The shape of the entry that was applied last. */
  readonly markedShape: string | undefined;
}

export class Draft {
  readonly #facts: DraftFacts;
  readonly extras: readonly Extra[];

  constructor(facts: DraftFacts) {
    this.#facts = facts;
    const extras: Extra[] = [];
    this.#merge((extra) => {
      extras.push(extra);
      return true;
    });
    const lost = this.#lostAmong(extras);
    this.extras = extras.map((extra) => (lost.includes(extra) ? { ...extra, holder: "us" } : extra));
  }

  withFate(fate: Fate): Extra[] {
    return this.extras.filter((extra) => fateOf(extra, this.#facts) === fate);
  }

  /** The content that the child is to have, if these extras go too. */
  contentWithout(dropped: readonly Extra[]): Record<string, unknown> {
    const isGoing = isAmong([...this.withFate("goes"), ...dropped]);
    return this.#merge((extra) => !isGoing(extra));
  }

  /** What was to go, and is still there in the server's answer. */
  stuckIn(result: KubeObject): Extra[] {
    return this.withFate("goes").filter(({ path, value }) => isDeepStrictEqual(valueAt(result, path), value));
  }

  #lostAmong(extras: readonly Extra[]): readonly Extra[] {
    const { child, wanted, fresh, markedShape } = this.#facts;
    const inDoubt = extras.filter(
      ({ holder, path, value }) => holder === "restore" && !isDeepStrictEqual(valueAt(fresh, path), value),
    );
    if (inDoubt.length === 0) return [];
    return lostSinceBackup(child, markedShape, inDoubt, (kept) => ({
      ...wanted,
      ...this.#merge(isAmong(kept)),
    }));
  }

  #merge(keeps: (extra: Extra) => boolean): Record<string, unknown> {
    const { child, wanted, holders, fresh } = this.#facts;
    const sets = { ...holders, fresh: fresh?.metadata.managedFields?.[0]?.fieldsV1 as FieldSet | undefined };
    return merge(contentOf(child), contentOf(wanted), sets, keeps);
  }
}

function isAmong(extras: readonly Extra[]): (extra: Extra) => boolean {
  const paths = new Set(extras.map(({ path }) => path.join("\n")));
  return ({ path }) => paths.has(path.join("\n"));
}

/** All that a repair may change. Metadata and status are left to the apply that follows it. */
export function contentOf(object: KubeObject): Record<string, unknown> {
  const {
    apiVersion: _version,
    kind: _kind,
    metadata: _meta,
    status: _,
    ...content
  } = object as UntypedObject;
  return content;
}

/** A merge patch. It has the values that stay too, so that a refusal which quotes one can be redacted. */
export function patchBetween(from: Record<string, unknown>, to: Record<string, unknown>): object {
  const changes = Object.keys({ ...from, ...to }).map((key) => {
    const [before, after = null] = [from, to].map((record) => valueAt(record, [`f:${key}`]));
    if (isRecord(before) && isRecord(after)) return [key, patchBetween(before, after)];
    // A null that is stored would be removed by one that is sent.
    return [key, before === null && after === null ? undefined : after];
  });
  return Object.fromEntries(changes);
}
