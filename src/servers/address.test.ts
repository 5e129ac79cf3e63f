import fc from "fast-check";
import { expect, test } from "vitest";
import { parseAddress } from "./http-server.js";

fc.configureGlobal({ seed: 1 });

test("an address gives back its host and its port", () => {
  const hosts = fc.oneof(fc.constant(""), fc.ipV4(), fc.ipV6(), fc.domain());
  fc.assert(
    fc.property(hosts, fc.nat(65_535), (host, port) => {
      const address = `${host.includes(":") ? `[${host}]` : host}:${port}`;
      expect(parseAddress(address)).toEqual({ host: host || undefined, port });
    }),
    { numRuns: 500 },
  );
});

test("0 is off, and :0 is any free port", () => {
  expect([parseAddress("0"), parseAddress(":0")]).toEqual([undefined, { host: undefined, port: 0 }]);
});

test.for([
  "",
  "8081",
  "localhost",
  ":",
  ":65536",
  ":-1",
  ":80x",
  ":80\n",
  "::1:80",
  "[]:80",
  "http://localhost:80",
  "a b:80",
])("%j is refused with an example of an address", (address) => {
  expect(() => parseAddress(address)).toThrow(`${JSON.stringify(address)} is not an address. Write :8081`);
});
