import { type CrdDefinition, converts } from "../../../definitions/crd/definition.js";
import { objectSchema } from "../../../definitions/crd/object-schema.js";
import { EMBEDDED, type Node } from "../../../definitions/crd/structural/node.js";
import { pruned, withDefaults } from "../../../definitions/crd/structural/storing.js";
import { throughJson, toJson } from "../../../input/json.js";
import type { KubeObject } from "../../../kube/objects.js";
import { convertBy } from "../../../servers/webhooks/conversion.js";
import { messageOf } from "../../../telemetry/logger.js";
import { type Finding, finding, type Outcome } from "../findings.js";
import { type Fate, fatesOf } from "./fates.js";
import { samplesOf } from "./samples.js";

/** An object is written in the version `from`, is kept in the version `through`, and is read again. */
export interface Trip {
  readonly from: string;
  readonly through: string;
}

const LONGEST_VALUE = 60;

const MEND = 'Change "up" and "down" so that every field of the spec and the status comes back as it was.';
const GIVE_EXAMPLE = 'Give an "example" to each field that a note names.';

/** The trip that every write of a controller makes, while the hub is not stored. */
export function hubTrips(crd: CrdDefinition): Trip[] {
  return converts(crd) && crd.hub !== crd.storage ? [{ from: crd.hub, through: crd.storage }] : [];
}

/** The trips of the other versions' objects, which controllers write back in the hub. */
export function spokeTrips(crd: CrdDefinition): Trip[] {
  const spokes = Object.keys(crd.versions).filter((name) => crd.versions[name]?.up);
  return spokes.map((from) => ({ from, through: crd.hub }));
}

/** Sends generated objects on a trip, and finds each field that does not come back as it was. */
export async function tryTrip(crd: CrdDefinition, { from, through }: Trip): Promise<Outcome> {
  const convert = convertBy(crd);
  const schemas = new Map(Object.entries(crd.versions).map(([name, each]) => [name, objectSchema(each)]));
  const schemaOf = (version: string): Node => schemas.get(version) as Node;
  const sentTo = async (version: string, object: KubeObject): Promise<KubeObject> => {
    const converted = throughJson(await convert(object, `${crd.group}/${version}`));
    return withDefaults(pruned(converted, { ...schemaOf(version), [EMBEDDED]: true }), schemaOf(version));
  };

  const subject = `${crd.name} ${from} to ${through} and back`;
  const findings: Finding[] = [];
  // The example is no part of the ID.
  const report = (remedy: string, what: string, example: string, ...facts: string[]): void => {
    findings.push({ ...finding(`${subject}: ${what}: ${example}`, [subject, what, ...facts]), remedy });
  };
  const { contents, untried } = samplesOf(schemaOf(from));
  const metadata = { name: "sample", ...(crd.scope === "Namespaced" && { namespace: "default" }) };
  const throws = new Map<string, object>();
  const fates: Fate[] = [];
  for (const content of contents) {
    const object = { apiVersion: `${crd.group}/${from}`, kind: crd.kind, metadata, ...content };
    try {
      const back = await sentTo(from, await sentTo(through, object));
      fates.push(...fatesOf(content, back, schemaOf(from)));
    } catch (error) {
      throws.set(messageOf(error), throws.get(messageOf(error)) ?? content);
    }
  }
  for (const { what, example, values } of lossesAmong(fates)) report(MEND, what, example, ...values);
  // Each object may give another message, so all make one finding. A further message changes its ID.
  const [first] = throws;
  if (first)
    report(
      MEND,
      "it throws",
      `${first[0]}. The object was ${toJson(first[1])}`,
      ...[...throws.keys()].sort(),
    );
  const notes = untried.map(
    (path) => `${subject}: ${path} was not tried, as no valid value was found. Give its schema an "example".`,
  );
  // With no object, nothing has been shown to survive.
  if (contents.length === 0)
    report(GIVE_EXAMPLE, "nothing was tried", "no valid value was found for a required field");
  return { findings, notes };
}

/** Where some values of a field come back, `values` has those that do not, so that an ID accepts the loss of no other. */
function lossesAmong(fates: readonly Fate[]): { what: string; example: string; values: string[] }[] {
  const partlyKept = new Set(
    fates.filter(({ isLost, after }) => !isLost && after !== undefined).map(({ path }) => path),
  );
  const losses = new Map<string, { example: string; values: Set<string> }>();
  for (const fate of fates.filter(({ isLost }) => isLost)) {
    const [what, example] = described(fate);
    const loss = losses.get(what) ?? { example, values: new Set() };
    losses.set(what, loss);
    if (partlyKept.has(fate.path)) loss.values.add(toJson(fate.before));
  }
  return [...losses].map(([what, { example, values }]) => ({ what, example, values: [...values].sort() }));
}

function described({ path, before, after }: Fate): [what: string, example: string] {
  const field = path.slice(1);
  return after === undefined
    ? [`${field} is lost`, `${brief(before)} does not come back`]
    : [`${field} changes`, `${brief(before)} comes back as ${brief(after)}`];
}

function brief(value: unknown): string {
  const text = toJson(value);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}...` : text;
}
