import { expect, test } from "vitest";
import { isCurrent } from "./lag.js";

const version = (name) => ({ name, hasStatusSubresource: true });
const discovered = { state: "served", terminating: false, versions: [version("v1"), version("v2")] };
const crd = { ...discovered, uid: "a", labels: {} };
const absent = { state: "absent" };

test.each([
  ["the same CRD", crd, crd, true],
  ["no CRD", absent, absent, true],
  ["a CRD that came", absent, crd, false],
  ["a CRD that went", crd, absent, false],
  ["a CRD that was made again", crd, { ...crd, uid: "b" }, false],
  ["a CRD that is going", crd, { ...crd, terminating: true }, false],
  ["another stored version", crd, { ...crd, versions: crd.versions.toReversed() }, false],
  ["a CRD that will be Established", absent, { state: "unestablished" }, false],
  ["a CRD whose names are taken", absent, { state: "unestablished", cause: "taken" }, true],
  ["an aggregated API", discovered, absent, true],
  ["a CRD that is known from discovery", discovered, { ...crd, versions: crd.versions.toReversed() }, true],
  ["a version that discovery has yet to show", discovered, { ...crd, versions: [version("v1")] }, false],
])("%s", (_, known, actual, expected) => expect(isCurrent(known, actual)).toBe(expected));
