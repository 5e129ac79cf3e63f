// What a CRD's file asks for. It may have been saved from a cluster, with all that the server adds.
import { isDeepStrictEqual } from "node:util";
import type { Crd } from "../../definitions/crd/manifest.js";
import { isRecord, must } from "../../input/validation.js";
import type { ObjectMeta } from "../../kube/objects.js";
import { type FieldSet, stepsOf } from "../../run/children/repair/field-sets.js";
import { fromBase64 } from "../../servers/webhooks/certificate/pair.js";
import { FIELD_MANAGER } from "./api.js";
import { type Installed, type Spec, webhookOf, withCaBundle, withWebhook } from "./spec.js";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

const texts = must(
  "a map of strings, with numbers and booleans in quotes",
  (given) => isRecord(given) && Object.values(given).every((each) => typeof each === "string"),
);

export type Marks = Required<Pick<ObjectMeta, "labels" | "annotations">>;

/** Its labels and annotations. */
export function marksOf(crd: Crd): Marks {
  const { name, labels, annotations } = crd.metadata as ObjectMeta;
  for (const [sort, given] of Object.entries({ labels, annotations }))
    texts(given ?? {}, `${name}: metadata.${sort}`);
  const { [LAST_APPLIED]: _, ...rest } = annotations ?? {};
  return { labels: labels ?? {}, annotations: rest };
}

/** Whether the installed CRD has them all, and none that only an earlier migrate put there. */
export function hasMarks({ metadata }: Installed, marks: Marks): boolean {
  const own = metadata.managedFields?.find(
    (each) => each.manager === FIELD_MANAGER && each.operation === "Apply",
  );
  return (["labels", "annotations"] as const).every((sort) => {
    const held = stepsOf((own?.fieldsV1 as FieldSet | undefined)?.["f:metadata"]?.[`f:${sort}`]);
    return (
      held.every((step) => Object.hasOwn(marks[sort], step.slice(2))) &&
      isDeepStrictEqual({ ...metadata[sort], ...marks[sort] }, metadata[sort] ?? {})
    );
  });
}

/** Its spec with the server's usual defaults, and without the placeholder that some generators give as `caBundle`. */
export function specOf({ spec }: Crd): Spec {
  const { kind } = spec.names;
  const names = { singular: kind.toLowerCase(), listKind: `${kind}List`, ...spec.names };
  const webhook = webhookOf(spec);
  if (!webhook) return { ...spec, names, conversion: spec.conversion ?? { strategy: "None" } };
  const { service, caBundle } = webhook;
  const clientConfig = { ...webhook, ...(service && { service: { port: 443, ...service } }) };
  const hasCertificate = fromBase64(String(caBundle)).includes("BEGIN CERTIFICATE");
  return withCaBundle(withWebhook({ ...spec, names }, clientConfig), hasCertificate ? caBundle : undefined);
}
