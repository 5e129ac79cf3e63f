import { escapeControls } from "../../telemetry/logger.js";
import type { Judgement } from "./judge.js";
import type { Order, Step } from "./plan.js";

export function wordSteps({ name, steps }: Judgement): string[] {
  if (steps.length === 0) return [`${name} is up to date.`];
  return [
    `${name} would take these steps:`,
    ...steps.map((step, index) => `  ${index + 1}. ${wordStep(step)}`),
  ];
}

export function wordStep(step: Step): string {
  const versions = "versions" in step ? escapeControls(step.versions.join(", ")) : "";
  switch (step.action) {
    case "create":
      return "create the CRD";
    case "label":
      return "set its labels and annotations";
    case "prepare":
      return "set up the conversion, and serve no new version yet";
    case "probe":
      return "wait until the conversion webhook is trusted and answers";
    case "apply":
      return "apply the CRD";
    case "rewrite":
      return `store each object in ${step.to}, and take ${step.from.join(", ")} out of storedVersions`;
    case "unserve":
      return `stop serving ${versions}`;
    case "clear":
      return `take ${versions} out of each object's managedFields`;
    case "drop":
      return `remove ${versions || "the conversion"} from the CRD`;
  }
}

/** The order for all CRDs together. It is `undefined` if some must come before the pods, and some after. */
function orderOf(judgements: readonly Judgement[]): Order | undefined {
  const changing = judgements.filter(({ steps }) => steps.length > 0);
  if (!changing.some(({ order }) => order === "migrate first"))
    return changing.some(({ order }) => order === "pods first") ? "pods first" : "any";
  return changing.some(needsNewPods) ? undefined : "migrate first";
}

function needsNewPods({ order, steps }: Judgement): boolean {
  return order === "pods first" && steps.some(({ action }) => action === "prepare");
}

const ORDERS: Readonly<Record<Order, string>> = {
  "pods first":
    "Order: pods first. Roll out the new pods, wait until the old ones have gone, and then run migrate.",
  "migrate first":
    "Order: migrate first. It needs the conversion of the pods that run now, so replace them afterwards.",
  any: "Order: any. migrate can run before or after the pods are rolled out.",
};

export function wordOrder(judgements: readonly Judgement[]): string[] {
  const order = orderOf(judgements);
  if (order) return [ORDERS[order]];
  const early = judgements.filter((each) => each.order === "migrate first").map(({ name }) => name);
  return [
    `Order: split. Run migrate on ${early.join(", ")} alone, then roll out the pods, then run it on all.`,
  ];
}
