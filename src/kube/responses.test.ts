import fc from "fast-check";
import { expect, test } from "vitest";
import {
  EVENT_LIMIT_BYTES,
  lineReader,
  parseJson,
  RESPONSE_LIMIT_BYTES,
  refusal,
  TooLargeError,
  textReader,
} from "./responses.js";

fc.configureGlobal({ seed: 1 });

const MIB = 1024 * 1024;
const cuts = fc.array(fc.nat(), { maxLength: 30 });
const values = fc.array(fc.oneof(fc.jsonValue({ stringUnit: "binary" }), fc.string({ unit: "grapheme" })));

function feed(reader, text, places = []) {
  const bytes = Buffer.from(text);
  const ends = [...places.map((place) => place % (bytes.length + 1)), bytes.length].sort((a, b) => a - b);
  for (const [index, end] of ends.entries()) reader.write(bytes.subarray(ends[index - 1] ?? 0, end));
  return reader.end();
}

function eventsIn(text, places?, limit?) {
  const seen = [];
  feed(
    lineReader((line) => seen.push(parseJson(line)), limit),
    text,
    places,
  );
  return seen;
}

test("a watch gives the same events wherever its bytes are split", () => {
  fc.assert(
    fc.property(values, fc.constantFrom("\n", "\r\n", "\n\n"), cuts, (all, newline, places) => {
      const lines = all.map((value) => JSON.stringify(value));
      const seen = eventsIn(lines.map((line) => line + newline).join(""), places);
      expect(seen.map((value) => JSON.stringify(value))).toEqual(lines);
    }),
    { numRuns: 500 },
  );
});

test("characters of two, three and four bytes survive a split at every byte", () => {
  const text = "é€😀\u2028\n";
  const stream = `${JSON.stringify(text)}\n`.repeat(2);
  const everywhere = [...Buffer.from(stream).keys()];
  for (const places of [everywhere, ...everywhere.map((place) => [place])])
    expect(eventsIn(stream, places)).toEqual([text, text]);
});

test("a watch that is cut gives its whole events and then an error, never part of one", () => {
  const seen = [];
  const reader = lineReader((line) => seen.push(parseJson(line)));
  expect(() => feed(reader, "1\n23")).toThrow("the watch ended in the middle of an event");
  expect(seen).toEqual([1]);
});

test("the limit is on each event's bytes, and does not depend on the splits", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(12)), cuts, (lengths, places) => {
      const all = lengths.map((length) => "é".repeat(length));
      const read = () => eventsIn(all.map((value) => `"${value}"\n`).join(""), places, 22);
      if (lengths.every((length) => length <= 10)) expect(read()).toEqual(all);
      else expect(read).toThrow(TooLargeError);
    }),
    { numRuns: 500 },
  );
});

test("the largest object that etcd stores passes intact, even if every byte of it is escaped", () => {
  const data = "\u0001".repeat(1.5 * MIB);
  const places = Array.from({ length: 600 }, (_, index) => index * 16_384);
  const [event] = eventsIn(`${JSON.stringify({ data })}\n`, places);
  expect(event.data === data).toBe(true);
});

test.for([
  ["a watch event of more than 16 MiB", () => lineReader(() => {}), EVENT_LIMIT_BYTES],
  ["a response of more than 64 MiB", () => textReader(String), RESPONSE_LIMIT_BYTES],
])("%s is refused at its first byte too many, not at its end", ([what, open, limit]) => {
  const [reader, chunk] = [open(), Buffer.alloc(MIB, "x")];
  for (let size = 0; size < limit; size += MIB) reader.write(chunk);
  expect(() => reader.write(Buffer.from("x"))).toThrow(`the server sent ${what}`);
});

test("a response gives the same text wherever its bytes are split", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), cuts, (text, places) => {
      expect(feed(textReader(String), text, places)).toBe(text);
    }),
  );
});

test("the error for a line that is not JSON does not quote it", () => {
  expect(() => eventsIn('{"password": hunter2}\n')).toThrow(/^the server's answer is not JSON$/);
});

test("a refusal keeps a Status's reason and details, under the HTTP status", () => {
  const status = { kind: "Status", code: 200, reason: "NotFound", message: "gone", details: { name: "a" } };
  expect(refusal(404, JSON.stringify(status))).toMatchObject({
    code: 404,
    reason: "NotFound",
    message: "gone",
    details: { name: "a" },
  });
});

test("any other body is left out of a refusal", () => {
  fc.assert(
    fc.property(fc.oneof(fc.json(), fc.string(), fc.constantFrom("null", "<html>secret</html>")), (body) => {
      expect(refusal(502, body)).toMatchObject({
        code: 502,
        reason: "",
        message: "the server answered 502 Bad Gateway",
      });
    }),
  );
});
