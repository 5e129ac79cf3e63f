import { RecentMap } from "../../async/recent-map.js";
import { copy, type KubeObject, type Revision, revisionOf } from "../objects.js";
import { type Preconditions, preconditionsOn } from "./conditional.js";
import { type Conditions, conditionsIn, hasKeyedConditions, statusOf } from "./merge-conditions.js";

const RECENT_OBJECTS = 256;

/** What a status write needs to know of one version of an object. No user holds any part of it. */
export interface Snapshot {
  readonly apiVersion: string | undefined;
  readonly metadata: Preconditions;
  /** Unset if the object was read without them. */
  readonly conditions: Conditions | undefined;
  readonly keyed: boolean;
}

/** For each type of condition, the revision at which it was last edited. */
type Edits = Map<string, Revision>;

/** An object's `metadata`, which stands for it when it is used as a key. */
type Handle = { readonly uid?: string; readonly resourceVersion?: string };

/** What one writer has read and written, so that a status write can tell its edits from what is stale. */
export class ConditionTracker {
  readonly #received = new WeakMap<Handle, Snapshot>();
  readonly #through = new WeakMap<Handle, { latest: Snapshot | undefined; edits: Edits | undefined }>();
  /** By UID, for a writer that holds several copies of an object. */
  readonly #recentEdits = new RecentMap<string | undefined, Edits>(RECENT_OBJECTS);

  /** To be called before a user is handed the object. */
  receive(object: KubeObject, isWhole: boolean): void {
    const { apiVersion, metadata } = object;
    // An aggregated API may answer with anything.
    if (!metadata) return;
    const conditions = isWhole ? copy(conditionsIn(statusOf(object)) ?? []) : undefined;
    const keyed = Boolean(conditions?.length) && hasKeyedConditions(object);
    this.#received.set(metadata, {
      apiVersion,
      metadata: preconditionsOn(object),
      conditions,
      keyed,
    });
  }

  asReceived(handle: Handle): Snapshot | undefined {
    return this.#received.get(handle);
  }

  /** Notes a write that was answered with `written`, and the types of the conditions that it edited. */
  wrote(written: KubeObject, edited: readonly string[], through?: Handle): void {
    const { uid, resourceVersion } = written.metadata;
    let edits = this.#editsOf(through ?? written.metadata, uid);
    if (edited.length > 0) {
      edits ??= new Map();
      for (const type of edited) edits.set(type, revisionOf(resourceVersion));
      this.#recentEdits.set(uid, edits);
    }
    if (through) this.#through.set(through, { latest: this.#received.get(written.metadata), edits });
  }

  /** What the last write through an object produced, which saves the next a conflict. */
  latestThrough(handle: Handle): Snapshot | undefined {
    return this.#through.get(handle)?.latest;
  }

  /** The types of the conditions that this writer has edited since that copy was read. */
  editedSince(handle: Handle): string[] {
    const read = revisionOf(handle.resourceVersion);
    const edits = this.#editsOf(handle, handle.uid) ?? [];
    return [...edits].filter(([, revision]) => !(revision <= read)).map(([type]) => type);
  }

  #editsOf(handle: Handle, uid: string | undefined): Edits | undefined {
    return this.#through.get(handle)?.edits ?? this.#recentEdits.get(uid);
  }
}
