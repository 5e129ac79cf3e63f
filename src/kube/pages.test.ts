import fc from "fast-check";
import { expect, test } from "vitest";
import { listPages, nextLimit } from "./pages.js";
import { TooLargeError } from "./responses.js";

fc.configureGlobal({ seed: 1 });

async function list(request) {
  const items = [];
  const target = { path: "/things", query: { labelSelector: "a=b" }, signal: new AbortController().signal };
  const version = await listPages({ request }, target, (page) => items.push(...(page.items ?? [])));
  return { items, version };
}

test("every object comes once and in order, however few of them fit into one response", async () => {
  await fc.assert(
    fc.asyncProperty(fc.nat(1200), fc.integer({ min: 1, max: 600 }), async (count, fit) => {
      const all = [...Array(count).keys()];
      const result = await list(async ({ query: { limit, continue: token = "0", ...others } }) => {
        if (JSON.stringify(others) !== '{"labelSelector":"a=b"}') throw new Error("the query has changed");
        const end = Number(token) + limit;
        const items = all.slice(Number(token), end);
        if (items.length > fit) throw new TooLargeError("a response", 1);
        return { metadata: { resourceVersion: "7", continue: end < count ? `${end}` : "" }, items };
      });
      expect(result).toEqual({ items: all, version: "7" });
    }),
  );
});

test.for([
  { limit: 500, count: 500, bytes: 1e6, next: 500 },
  { limit: 500, count: 500, bytes: 8e6, next: 262 },
  { limit: 32, count: 32, bytes: 1e4, next: 64 },
  { limit: 1, count: 1, bytes: 9e6, next: 1 },
  { limit: 125, count: 0, bytes: 100, next: 125 },
])(
  "after $count objects in $bytes bytes, a limit of $limit becomes $next",
  ({ limit, count, bytes, next }) => {
    expect(nextLimit(limit, count, bytes)).toBe(next);
  },
);

test("a later page names no revision, as its token has that", async () => {
  const pages = [
    { metadata: { continue: "next" }, items: [] },
    { metadata: {}, items: [] },
  ];
  const revisions = [];
  async function request({ query }) {
    revisions.push([query.resourceVersion, query.resourceVersionMatch]);
    return pages.shift();
  }
  await listPages({ request }, { query: { resourceVersion: "7", resourceVersionMatch: "Exact" } }, () => {});
  expect(revisions).toEqual([
    ["7", "Exact"],
    [undefined, undefined],
  ]);
});

test("an empty page with a token is not the end", async () => {
  const pages = [
    { metadata: { continue: "next" }, items: null },
    { metadata: {}, items: [1] },
  ];
  expect((await list(async () => pages.shift())).items).toEqual([1]);
});

test("one object that is too large by itself is an error", async () => {
  const limits = [];
  const listing = list(async ({ query }) => {
    limits.push(query.limit);
    throw new TooLargeError("a response", 1);
  });
  await expect(listing).rejects.toThrow(TooLargeError);
  expect(limits).toEqual([500, 125, 32, 8, 2, 1]);
});

test.for([[null], ["ok"], [{}], [{ items: [] }], [{ kind: "Status", metadata: {} }]])(
  "%j is not taken for an empty list",
  async ([answer]) => {
    await expect(list(async () => answer)).rejects.toThrow("the server's answer is not a list");
  },
);
