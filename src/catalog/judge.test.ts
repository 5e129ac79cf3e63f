import { expect, test } from "vitest";
import { NO_CRD } from "./crds/fetch.js";
import { Discovery } from "./discovery/discovery.js";
import { judgeEntry } from "./judge.js";
import { FIRST_MODE } from "./mode.js";

const [WIDGETS, JOBS] = ["widgets.example.com", "jobs.batch"];
const UNKNOWN = { state: "unknown" };
const UNLISTED = { state: "absent", noCRD: false };
const DEFINED = { state: "served", uid: "one", incarnation: "one", versions: [{ name: "v1" }] };
const DISCOVERED = { state: "served", incarnation: "discovered", versions: [{ name: "v1" }] };
const because = (cause) => ({ state: "unknown", cause });

function listing(names, { ready = true, stale = [] } = {}) {
  const document = (listed) => ({
    entries: new Map(listed.map((name) => [name, DISCOVERED])),
    staleGroups: new Map(stale.map((group) => [group, "it is down"])),
  });
  return new Discovery([document(["pods"]), document(names)], ready);
}

const [lists, lacks, starting] = [listing([WIDGETS, JOBS]), listing([]), listing([], { ready: false })];
const [refused, polling] = ["refused", "polling"].map((state) => ({ state }));
const stale = listing([], { stale: ["example.com"] });
const STALE = because("it is down");
const TWO_VERSIONS = { ...DISCOVERED, versions: [{ name: "v2" }, { name: "v1" }] };
const down = new Error("down");

test.for([
  ["nothing has answered", { discovery: new Discovery() }, UNKNOWN],
  ["its CRD has been fetched", { crd: DEFINED }, DEFINED],
  ["its CRD is yet to be fetched", { discovery: lists }, UNKNOWN],
  ["its CRD is being fetched again", { previous: DEFINED }, DEFINED],
  ["its CRD cannot be fetched", { crdError: down }, because("down")],
  ["the server is down", { mode: { ...FIRST_MODE, discoveryError: down } }, because("down")],
  ["it has no CRD", { crd: NO_CRD }, NO_CRD],
  ["discovery lags behind a deletion", { previous: DEFINED, crd: NO_CRD, discovery: lists }, NO_CRD],
  ["discovery lags behind an earlier deletion", { departed: true, crd: NO_CRD, discovery: lists }, NO_CRD],
  ["an aggregated API serves it", { crd: NO_CRD, discovery: lists }, DISCOVERED],
  ["its aggregated API has gone", { previous: DISCOVERED, crd: NO_CRD }, UNLISTED],
  [
    "a starting server lacks its aggregated API",
    { previous: DISCOVERED, crd: NO_CRD, discovery: starting },
    DISCOVERED,
  ],
  ["it has no CRD, and discovery has yet to answer", { crd: NO_CRD, discovery: new Discovery() }, UNKNOWN],
  ["it has no CRD, and the server is not ready", { crd: NO_CRD, discovery: starting }, NO_CRD],
  ["its group's API is down", { crd: NO_CRD, discovery: stale }, STALE],
  ["its group's API is new and down", { previous: NO_CRD, crd: NO_CRD, discovery: stale }, STALE],
  ["polling finds its group's API down", { mode: polling, previous: UNLISTED, discovery: stale }, STALE],
  ["its aggregated API has gone down", { previous: DISCOVERED, crd: NO_CRD, discovery: stale }, DISCOVERED],
  [
    "one version of its aggregated API has gone down",
    { previous: TWO_VERSIONS, crd: NO_CRD, discovery: listing([WIDGETS], { stale: ["example.com"] }) },
    TWO_VERSIONS,
  ],
  [
    "its CRD is deleted beside an API that is down",
    { previous: DEFINED, crd: NO_CRD, discovery: stale },
    NO_CRD,
  ],
  ["the watcher was just refused", { mode: refused, crd: DEFINED, crdError: down }, UNKNOWN],
  ["polling finds it", { mode: polling, crd: NO_CRD, discovery: lists }, DISCOVERED],
  ["polling misses it", { mode: polling, previous: DEFINED, crd: DEFINED }, UNLISTED],
  ["a starting server is polled", { mode: polling, discovery: starting }, because("discovery is incomplete")],
  ["it is built in", { name: JOBS, crd: NO_CRD, discovery: lists }, DISCOVERED],
  ["it is built in, but switched off", { name: JOBS, crd: NO_CRD }, UNLISTED],
  [
    "a starting server lacks a built-in",
    { name: JOBS, previous: DISCOVERED, discovery: starting },
    DISCOVERED,
  ],
])("the entry of a name when %s", ([, { name = WIDGETS, previous = UNKNOWN, ...evidence }, entry]) => {
  expect(judgeEntry(name, previous, { mode: FIRST_MODE, discovery: lacks, ...evidence })).toEqual(entry);
});
