import { Document, isScalar, visit } from "yaml";

/** One document, for kubectl and Helm. */
export function toYaml(value: object): string {
  // kubectl and Helm read YAML 1.1, where a namespace called "no" is false.
  const document = new Document(value, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
    Scalar(_, scalar) {
      if (typeof scalar.value === "string" && scalar.value.search(UNSAFE) >= 0) scalar.type = "QUOTE_DOUBLE";
    },
  });
  const text = document.toString({ flowCollectionPadding: false, lineWidth: 110 });
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** YAML 1.1 takes these for line breaks, or refuses them, unless they are escaped. */
const UNSAFE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
