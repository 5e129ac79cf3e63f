import { hasCode } from "../../kube/errors.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { type Finding, finding } from "../crds/findings.js";
import { type Api, objectPath, send } from "./api.js";
import { causeOf } from "./causes.js";
import { forEachObject, type OnProgress } from "./each-object.js";
import { type Installed, type Spec, servedBy, storageOf, webhookOf } from "./spec.js";

/** If the webhook is down, every object fails, and slowly. */
const MOST = 20;

/** An object that the conversion refuses could no longer be written in any version, once the stored one has changed. */
export async function unconvertible(
  api: Api,
  { metadata, spec }: Installed,
  wanted: Spec,
  onProgress?: OnProgress,
): Promise<Finding[]> {
  const [from, to] = [storageOf(spec), storageOf(wanted)];
  if (!webhookOf(spec) || from === to || ![from, to].every((each) => servedBy(spec).includes(each)))
    return [];
  const listIn = (version: string, visit: (object: KubeObject) => Promise<void> | void): Promise<number> =>
    forEachObject(api, { spec, versions: [version], metadataOnly: true, onProgress }, visit);
  let cause: string | undefined;
  await listIn(to, () => {}).catch((error) => {
    if (!hasCode(error, 500)) throw error;
    cause = causeOf(error);
  });
  if (!cause) return [];

  // A list fails as a whole, so each object is asked for to find those at fault.
  const names: string[] = [];
  await listIn(from, async (object) => {
    if (names.length >= MOST) return;
    await send(api, { path: objectPath(spec, to, object.metadata) }).catch((error) => {
      if (hasCode(error, 500)) names.push(idOf(object.metadata));
    });
  });
  names.sort();
  const subject = `${metadata.name} ${from} as ${to}`;
  const which = names.length > 0 ? `. That concerns ${names.join(", ")}` : "";
  const areAll = names.length < MOST;
  // An ID that was given for a few objects must not accept others, or a webhook that is down.
  const facts = [subject, areAll ? names : "many"];
  return [finding(`${subject}: ${cause}${which}${areAll ? "" : ", and perhaps more"}`, facts)];
}
