import { expect, test } from "vitest";
import { makeCertificate } from "./make.js";
import { toBase64 } from "./pair.js";
import { madeFor, readSecret, secretFields } from "./secret.js";

const service = { namespace: "shop", name: "hooks" };
const [notBefore, notAfter] = [new Date("2030-01-01"), new Date("2030-01-31")];
const make = (host: string) => makeCertificate([host], { notBefore, notAfter });
const [own, other] = await Promise.all([make("hooks.shop.svc"), make("other.shop.svc")]);
const secret = secretFields({ cas: [own.ca], serving: own, servingSince: 5000, next: undefined }, service);

function read(changes: Record<string, string>, now = notBefore) {
  const data = Object.fromEntries(Object.entries(changes).map(([key, text]) => [key, toBase64(text)]));
  return readSecret({ ...secret, data: { ...secret.data, ...data } }, service, now.getTime());
}

test("what is written is read back, and is due after two thirds of its life", () => {
  expect(read({})).toEqual({
    cas: [own.ca],
    serving: { ...own, renewAt: Date.parse("2030-01-21") },
    servingSince: 5000,
    next: undefined,
  });
});

test.each([
  ["no key", { "tls.key": "" }],
  ["another's key", { "tls.key": other.key }],
  ["a certificate that is cut short", { "tls.crt": own.cert.slice(0, 200) }],
  ["another name", { "ca.crt": other.ca, "tls.crt": other.cert, "tls.key": other.key }],
  ["another CA", { "ca.crt": other.ca }],
  ["no CA", { "ca.crt": "spoiled" }],
])("a Secret with %s has nothing to serve", (_, changes) => {
  expect(read(changes).serving).toBeUndefined();
});

test("what has expired is left out", () => {
  expect(read({}, notAfter)).toMatchObject({ cas: [], serving: undefined });
});

test("a bundle is read whatever its line endings, and without what is spoiled or repeated", () => {
  const spoiled = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----";
  expect(read({ "ca.crt": `${spoiled}\n${own.ca.replaceAll("\n", "\r\n")}${own.ca}` }).cas).toEqual([own.ca]);
});

test("a Secret is ours by its annotation, until cert-manager takes it over", () => {
  const annotations = { ...secret.metadata.annotations, "cert-manager.io/certificate-name": "hooks" };
  expect([secret, { metadata: {} }, { metadata: { annotations } }].map(madeFor)).toEqual([
    "shop/hooks",
    undefined,
    undefined,
  ]);
});
