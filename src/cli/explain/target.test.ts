import { expect, test } from "vitest";
import { targetOf } from "./target.js";

const DEFAULT = "http://127.0.0.1:8081";

test.for([
  [[], { url: DEFAULT }],
  [["web"], { object: { name: "web" }, url: DEFAULT }],
  [["shop/web", ":9"], { object: { namespace: "shop", name: "web" }, url: ":9" }],
  [["system:node:1"], { object: { name: "system:node:1" }, url: DEFAULT }],
  [["http://pod:8081/proxy"], { url: "http://pod:8081/proxy" }],
  [["127.0.0.1:9"], { url: "127.0.0.1:9" }],
  [["localhost:9"], { url: "localhost:9" }],
  [["[::1]:9"], { url: "[::1]:9" }],
  [[":9"], { url: ":9" }],
])("%j is read", ([[first, second], expected]) => {
  expect(targetOf(first, second)).toEqual(expected);
});

test.for([[""], ["shop/"], ["/web"], ["deployments/shop/web"], [":9", "web"]])(
  "%j is refused with an example",
  ([first, second]) => {
    expect(() => targetOf(first, second)).toThrow("Write NAME or NAMESPACE/NAME");
  },
);

test("a name that no query could carry is refused", () => {
  expect(() => targetOf("x".repeat(1025), undefined)).toThrow("is not an object's name");
});

test("an address in the place of the name is quoted without its password", () => {
  expect(() => targetOf("http://user:hunter2@host:9", "web")).toThrow('"http://***@host:9" is not');
});
