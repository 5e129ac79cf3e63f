import type { CrdDefinition } from "../../definitions/crd/definition.js";
import { crdManifest, type WebhookAddress } from "../../definitions/crd/manifest.js";
import { lostBetweenVersions } from "./compare.js";
import type { Outcome } from "./findings.js";
import { type Trip, tryTrip } from "./round-trip/round-trip.js";

/** A check writes nothing, and where the webhook is does not bear on it. */
export const ANYWHERE: WebhookAddress = { service: { namespace: "any", name: "any" } };

/** What each kind would lose between its own versions: for lack of a conversion, or on the trips that `tripsOf` gives. */
export async function checkVersions(
  crds: readonly CrdDefinition[],
  tripsOf: (crd: CrdDefinition) => Trip[],
): Promise<Outcome> {
  const findings = crds.flatMap((crd) => lostBetweenVersions(crdManifest(crd, ANYWHERE), crd.hub));
  const notes: string[] = [];
  for (const crd of crds) {
    for (const trip of tripsOf(crd)) {
      const outcome = await tryTrip(crd, trip);
      findings.push(...outcome.findings);
      notes.push(...outcome.notes);
    }
  }
  return { findings, notes };
}
