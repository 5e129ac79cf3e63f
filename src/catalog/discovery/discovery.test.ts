import { expect, test } from "vitest";
import { ApiError } from "../../kube/errors.js";
import { Discovery } from "./discovery.js";

const NAME = "widgets.example.com";
const group = (freshness, ...plurals) => ({
  metadata: { name: "example.com" },
  versions: [
    { version: "v1", freshness, resources: plurals.map((resource) => ({ resource, scope: "Cluster" })) },
  ],
});

function serving(groups, isReady = () => true) {
  const paths = [];
  async function request({ path, headers, onResponse }) {
    paths.push(path);
    if (path === "/readyz") return isReady() ? "ok" : Promise.reject(new ApiError({ code: 500 }));
    const items = path === "/apis" ? groups() : [];
    const etag = JSON.stringify(items);
    if (headers["if-none-match"] === etag) throw new ApiError({ code: 304 });
    onResponse({ headers: { etag } });
    return { items };
  }
  return {
    paths,
    refresh: (from = new Discovery()) =>
      from.refreshed({ transport: { request }, signal: new AbortController().signal }),
  };
}

test("an absence is believed only from a server that is ready", async () => {
  expect((await serving(() => []).refresh()).get(NAME).state).toBe("absent");
  expect(
    (
      await serving(
        () => [],
        () => false,
      ).refresh()
    ).get(NAME).state,
  ).toBe("unknown");
});

test("an absence is not believed of a group whose own server is down", async () => {
  const discovery = await serving(() => [group("Stale")]).refresh();
  expect([discovery.get(NAME).state, discovery.get("things.other.example").state]).toEqual([
    "unknown",
    "absent",
  ]);
});

test("the empty answer of a server that became ready just afterwards is not believed", async () => {
  const known = await serving(() => [group("Current", "widgets")]).refresh();
  const restarted = serving(() => (restarted.paths.includes("/readyz") ? [group("Current", "widgets")] : []));
  expect((await restarted.refresh(known)).get(NAME).state).toBe("served");
});

test("a poll that finds nothing new costs two 304s", async () => {
  const { paths, refresh } = serving(() => [group("Current", "widgets")]);
  const known = await refresh();
  paths.length = 0;
  expect(await refresh(known)).toBe(known);
  expect(paths).toEqual(["/api", "/apis"]);
});

test("an answer in another format is an error, not an empty cluster", async () => {
  await expect(serving(() => null).refresh()).rejects.toThrow("/apis did not answer with discovery");
});
