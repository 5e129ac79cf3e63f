import { expect, test } from "vitest";
import { ApiError } from "../../kube/errors.js";
import { CONCURRENCY, forEachObject } from "./each-object.js";

const NAMES = Array.from({ length: 2200 }, (_, index) => `o-${String(index).padStart(4, "0")}`);

/** `refusal` gives the code, if any, with which a page is refused. */
async function visitAll(names, refusal = () => undefined) {
  const seen = { visited: [], listed: 0, mostHeld: 0, busy: 0, mostBusy: 0 };
  async function request({ path, query: { limit, continue: token } }) {
    const from = Number(token ?? 0);
    const code = refusal(path.split("/")[3], from);
    if (code) throw new ApiError({ code });
    const items = names.slice(from, from + limit).map((name) => ({ metadata: { name } }));
    seen.mostHeld = Math.max(seen.mostHeld, from + items.length - seen.visited.length);
    return { items, metadata: { continue: from + limit < names.length ? String(from + limit) : "" } };
  }
  const api = { transport: { request }, signal: new AbortController().signal };
  const listing = {
    spec: { group: "g", names: { plural: "ropes" } },
    versions: ["v1", "v2"],
    metadataOnly: true,
  };
  await forEachObject(api, listing, async ({ metadata }) => {
    seen.mostBusy = Math.max(seen.mostBusy, ++seen.busy);
    await new Promise(setImmediate);
    seen.busy--;
    seen.visited.push(metadata.name);
  });
  return seen;
}

function expiringOnceAt(...places) {
  const left = new Set(places);
  return (_, from) => left.delete(from) && 410;
}

test("it holds two pages at most, and visits a limited number at once", async () => {
  expect(await visitAll(NAMES)).toMatchObject({ visited: NAMES, mostHeld: 1000, mostBusy: CONCURRENCY });
});

test.each([
  ["expires", expiringOnceAt(500, 1000, 1500, 2000)],
  ["fails in one version", (version, from) => version === "v1" && from === 1000 && 500],
])("each object is visited once although the list %s", async (_, refusal) => {
  expect((await visitAll(NAMES, refusal)).visited).toEqual(NAMES);
});

test("none is skipped if the server lists in another order", async () => {
  expect(new Set((await visitAll(NAMES.toReversed(), expiringOnceAt(1000))).visited).size).toBe(NAMES.length);
});

test.each([410, 500, 403])("a list that always gets %i fails", async (code) => {
  await expect(visitAll(NAMES, (_, from) => from === 500 && code)).rejects.toMatchObject({ code });
});
