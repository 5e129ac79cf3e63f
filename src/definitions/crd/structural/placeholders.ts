import { isRecord } from "../../../input/validation.js";
import type { Node } from "./node.js";

/** Two values of each format that the API server checks. */
export const FORMAT_SAMPLES: Readonly<Record<string, readonly [string, string]>> = {
  bsonobjectid: ["507f1f77bcf86cd799439011", "607f1f77bcf86cd799439012"],
  byte: ["YQ==", "Yg=="],
  cidr: ["10.0.0.0/8", "192.0.2.0/24"],
  date: ["2030-01-02", "2031-03-04"],
  "date-time": ["2030-01-02T03:04:05Z", "2031-06-07T08:09:10Z"],
  datetime: ["2030-01-02T03:04:05Z", "2031-06-07T08:09:10Z"],
  duration: ["1s", "2m"],
  email: ["a@one.example", "b@two.example"],
  hexcolor: ["#112233", "#445566"],
  hostname: ["one.example", "two.example"],
  ipv4: ["192.0.2.1", "198.51.100.2"],
  ipv6: ["2001:db8::1", "2001:db8::2"],
  mac: ["02:00:00:00:00:01", "02:00:00:00:00:02"],
  uri: ["http://one.example:1/a", "https://two.example:2/b"],
  uuid: ["123e4567-e89b-42d3-a456-426614174000", "223e4567-e89b-42d3-a456-426614174001"],
};

/** One of two different values of a node's type. An object has none of its named fields yet. */
export function placeholder(node: Node, which: 0 | 1): unknown {
  const listed = node.enum ?? node.allOf?.find((part) => part.enum)?.enum;
  if (listed) return listed[which] ?? listed[0];
  switch (node.type) {
    case "object":
      return which && isRecord(node.additionalProperties)
        ? { a: placeholder(node.additionalProperties, 0) }
        : {};
    case "array":
      return Array.from({ length: Number(node.minItems ?? 0) + which }, () =>
        placeholder(node.items ?? {}, which),
      );
    case "string":
      return FORMAT_SAMPLES[node.format ?? ""]?.[which] ?? String(which + 1);
    case "boolean":
      return Boolean(which);
    default:
      return Math.max(Number(node.minimum ?? 0), 0) + which + 1;
  }
}
