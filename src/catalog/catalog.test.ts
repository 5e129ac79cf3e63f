import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { ManualTransport, settle } from "../../e2e/model/manual-transport.js";
import { childOf } from "../async/signals.js";
import * as validation from "../input/validation.js";
import { Catalog } from "./catalog.js";
import * as judging from "./judge.js";
import { matchingCrds } from "./queries.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => {
    vi.useRealTimers();
    vi.restoreAllMocks();
  };
});

const COUNT = 100;
const NAMES = Array.from(
  { length: COUNT },
  (_, index) => `kind${`${index}`.padStart(3, "0")}s.lab.example.com`,
);
const table = (revision, names) => ({
  metadata: { resourceVersion: `${revision}` },
  rows: names.map((name) => ({ cells: [name] })),
});
const ESTABLISHED = {
  spec: { scope: "Cluster", names: { kind: "Kind" }, versions: [{ name: "v1", served: true }] },
  status: { conditions: [{ type: "Established", status: "True" }] },
};

/** A catalog that has had its first answers, with a follower of each name. */
async function start(followed, installed = []) {
  const [transport, stop] = [new ManualTransport(), childOf()];
  const catalog = new Catalog(transport, { info() {}, warn() {} }, () => {});
  const running = catalog.run(stop.signal);
  onTestFinished(() => {
    stop.abort();
    return running;
  });
  for (const name of followed) catalog.follow(name).subscribe();
  await transport.only("get", "/readyz").answer("ok");
  const core = { versions: [{ version: "v1", resources: [{ resource: "pods" }] }] };
  await transport.only("get", "/api").answer({ items: [core] });
  await transport.only("get", "/apis").answer({ items: [] });
  await transport.only("get").answer(table(1, installed));
  let revision = 1;
  async function tell(type, name) {
    await transport.only("watch").send({ type, object: table(++revision, [name]) });
    await settle(5);
    const metadata = { uid: name, resourceVersion: `${revision}` };
    await transport.open.find(({ path }) => path.endsWith(name))?.answer({ metadata, ...ESTABLISHED });
  }
  const [compared, judged] = [vi.spyOn(validation, "typosBetween"), vi.spyOn(judging, "judgeEntry")];
  return { transport, catalog, tell, compared: compared.mock.calls, judged: judged.mock.calls };
}

test("a hint comes and goes with the CRD that it names, also if that is made again", async () => {
  const { catalog, tell } = await start(["widget.example.com"]);
  const hints = [];
  catalog.follow("widget.example.com").subscribe(({ similar }) => hints.push(similar));
  await tell("ADDED", "gadget.example.com");
  for (const type of ["ADDED", "DELETED", "ADDED"]) await tell(type, "widgets.example.com");
  expect(hints.map((hint) => hint?.split(".")[0])).toEqual([
    undefined,
    "gadget",
    "widgets",
    "gadget",
    "widgets",
  ]);
});

test("installing similar CRDs under their followers costs a few steps for each", async () => {
  const { catalog, tell, compared, judged } = await start(NAMES);
  for (const name of NAMES) for (const type of ["ADDED", "MODIFIED"]) await tell(type, name);
  expect(NAMES.filter((name) => catalog.peek(name).state === "served")).toEqual(NAMES);
  expect(compared.length).toSatisfy((count) => count > 0 && count < 10 * COUNT);
  expect(judged.length).toSatisfy((count) => count > 0 && count < 10 * COUNT);
});

test("neither an edit of a CRD nor a poll of discovery compares any names", async () => {
  const { transport, tell, compared, judged } = await start(NAMES, ["others.example.com"]);
  await tell("MODIFIED", "others.example.com");
  expect(judged).toEqual([]);
  await settle(30_000);
  for (const path of ["/api", "/apis"]) await transport.only("get", path).fail(304);
  expect([judged.length, compared]).toEqual([COUNT, []]);
});

test("a fetch that fails is news for its own name alone", async () => {
  const { transport, catalog, judged } = await start(NAMES, NAMES);
  await transport.only("get", NAMES[0]).fail(500);
  expect([judged.length, catalog.peek(NAMES[0]).cause]).toEqual([1, "the server answered 500"]);
});

test("a query of one group does not look at the names for an event in another", async () => {
  const { catalog, tell } = await start([]);
  const found = [];
  matchingCrds(catalog, "example.com").subscribe(({ names }) => found.push(names));
  const looks = vi.spyOn(catalog, "crdNames", "get");
  for (const name of [NAMES[0], "widgets.example.com"]) await tell("ADDED", name);
  expect([looks.mock.calls.length, found]).toEqual([1, [[], ["widgets.example.com"]]]);
});
