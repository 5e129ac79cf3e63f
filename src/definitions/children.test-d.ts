import { expectTypeOf, test } from "vitest";
import { type Child, type ChildrenResult, type Context, resource } from "../index.js";
import { ConfigMaps, Deployments, Ingresses } from "../kinds.js";

const Routes = resource<{ spec: { host: string }; status?: { accepted?: boolean } }>("routes.example.com");
const { children, setStatus } = {} as Context<{ status?: { conditions?: { type: string }[] } }>;
const metadata = { name: "a" };
declare const host: string | undefined;

test("each entry's resource types its object and its ready, inside anyOf too", async () => {
  const result = await children([
    {
      resource: Deployments,
      object: { metadata, spec: { replicas: 1 } },
      ready: (deployment) => {
        expectTypeOf(deployment.status?.readyReplicas).toEqualTypeOf<number | undefined>();
        return true;
      },
    },
    { resource: "anything.example.com", object: { metadata, any: "field" } },
    host && {
      anyOf: [
        {
          resource: Routes,
          object: { metadata, spec: { host } },
          ready: (route) => {
            expectTypeOf(route.status?.accepted).toEqualTypeOf<boolean | undefined>();
            return route.status?.accepted;
          },
        },
        { resource: Ingresses, object: { metadata, spec: { rules: [{ host }] } } },
        null,
      ],
    },
    false,
    undefined,
  ]);
  expectTypeOf(result).toEqualTypeOf<ChildrenResult>();
  await setStatus({ conditions: [result.condition] });
});

test("a mistyped object is refused", () => {
  // @ts-expect-error replicas is a number
  children([{ resource: Deployments, object: { metadata, spec: { replicas: "1" } } }]);
  // @ts-expect-error a ConfigMap has no spec
  children([{ resource: ConfigMaps, object: { metadata, spec: {} } }]);
  // @ts-expect-error it has no name
  children([{ resource: ConfigMaps, object: { metadata: {} } }]);
  children([
    {
      anyOf: [
        { resource: Ingresses, object: { metadata } },
        // @ts-expect-error host is a string
        { resource: Routes, object: { metadata, spec: { host: 1 } } },
      ],
    },
  ]);
});

test("a list may be computed, spread, or built apart", () => {
  const names = ["a", "b"];
  const maps = names.map((name) => ({
    resource: ConfigMaps,
    object: { metadata: { name }, data: { name } },
  }));
  const deployment: Child<typeof Deployments> = { resource: Deployments, object: { metadata }, wave: 1 };
  const mixed: Child[] = [deployment];
  mixed.push(...maps, { resource: Routes, object: { metadata, spec: { host: "a" } } });
  children(maps);
  children([deployment, ...maps]);
  children([...maps, deployment, host && { resource: Routes, object: { metadata, spec: { host } } }]);
  children([deployment, ...(host ? [{ resource: Routes, object: { metadata, spec: { host } } }] : [])]);
  children(mixed);
  children([]);
});
