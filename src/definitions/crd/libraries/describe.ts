import { messageOf } from "../../../telemetry/logger.js";
import type { Schema, StandardJsonSchema } from "../schema.js";
import { type Node, refuse } from "../structural/node.js";
import { type ArkType, describeArkType } from "./arktype.js";
import { valibotOptions } from "./valibot.js";
import { zodOptions } from "./zod.js";

const OPTIONS: Readonly<Record<string, Record<string, unknown>>> = {
  zod: zodOptions,
  valibot: valibotOptions,
};

/** A schema as JSON Schema, with a mark wherever that says less than the library does. */
export function describe(schema: Schema, path: string): { root: Node; vendor: string | undefined } {
  const standard = (schema as Partial<StandardJsonSchema>)["~standard"];
  if (!standard) return { root: schema as Node, vendor: undefined };
  const { vendor, jsonSchema } = standard;
  try {
    const root =
      vendor === "arktype"
        ? describeArkType(schema as ArkType)
        : jsonSchema.input({ target: "draft-2020-12", libraryOptions: OPTIONS[vendor] });
    return { root, vendor };
  } catch (error) {
    return refuse({ path }, `${vendor} cannot write it as JSON Schema: ${messageOf(error)}`);
  }
}
