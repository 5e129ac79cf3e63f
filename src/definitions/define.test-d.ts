import type { V1ConfigMap, V1Deployment, V1Secret } from "@kubernetes/client-node";
import { map } from "rxjs";
import { describe, expectTypeOf, test } from "vitest";
import {
  type Context,
  type Controller,
  type DeepReadonly,
  defineController,
  defineGroup,
  generationChanged,
  type Item,
  type Key,
  type KubeObject,
  type ObjectOf,
  resource,
  type StatusCondition,
  type UntypedObject,
  watch,
} from "../index.js";

const Widgets = resource<{ spec: { size: number; tags: string[] } }>("widgets.example.com");
const Gadgets = resource<{ spec: { colour: string } }>("gadgets.example.com");
const ConfigMaps = resource<V1ConfigMap>("configmaps");
const Deployments = resource<V1Deployment>("deployments.apps");
const SecretNames = resource<V1Secret>("secrets", { metadataOnly: true });
type Widget = ObjectOf<typeof Widgets>;
type Gadget = ObjectOf<typeof Gadgets>;
type Reconciles<C extends Controller> = Parameters<C["reconcile"]>[0];

const name = "c";
const reconcile = () => {};

describe("the reconciled object's type", () => {
  test("comes from a resource, and reaches every hook", () => {
    defineController({
      name,
      requiresCRD: Widgets,
      indexes: { tag: (widget) => widget.spec.tags },
      filter: (previous, current) => previous.spec.size !== current.spec.size,
      reconcile(widget, ctx) {
        expectTypeOf(widget).toEqualTypeOf<Widget>();
        expectTypeOf(ctx.client.get(ctx.resource, widget)).resolves.toEqualTypeOf<Widget | undefined>();
        widget.spec.tags.push("its own copy");
        // @ts-expect-error: a Widget has no colour
        widget.spec.colour;
      },
      finalizer: "example.com/cleanup",
      finalize: (widget) => void expectTypeOf(widget).toEqualTypeOf<Widget>(),
      deleted: (key) => expectTypeOf(key).toEqualTypeOf<Key>(),
    });
  });

  test("is untyped beyond its metadata for a string", () => {
    defineController({
      name,
      requiresCRD: "widgets.example.com",
      reconcile(widget) {
        expectTypeOf(widget.metadata.name).toEqualTypeOf<string>();
        expectTypeOf(widget.spec).toBeUnknown();
      },
    });
  });

  test("is that of the first of a tuple", () => {
    defineController({
      name,
      requiresCRD: [Gadgets, Widgets, "others.example.com"],
      reconcile: (gadget) => void expectTypeOf(gadget).toEqualTypeOf<Gadget>(),
    });
  });

  test("is the union of anyOf, alone or first in a tuple", () => {
    defineController({
      name,
      requiresCRD: { anyOf: [Widgets, Gadgets] },
      reconcile: (object) => void expectTypeOf(object).toEqualTypeOf<Widget | Gadget>(),
    });
    defineController({
      name,
      requiresCRD: [{ anyOf: [Widgets, Gadgets] }, ConfigMaps],
      reconcile: (object) => void expectTypeOf(object).toEqualTypeOf<Widget | Gadget>(),
    });
  });

  test("is that of `for` before that of requiresCRD", () => {
    const controller = defineController({ name, requiresCRD: Widgets, for: Gadgets, reconcile });
    expectTypeOf<Reconciles<typeof controller>>().toEqualTypeOf<Gadget>();
  });

  test("is untyped for `each`, and metadata alone with metadataOnly", () => {
    const whole = defineController({ name, requiresCRD: { each: { group: "example.com" } }, reconcile });
    const bare = defineController({ name, requiresCRD: { each: { metadataOnly: true } }, reconcile });
    const secrets = defineController({ name, for: SecretNames, reconcile });
    expectTypeOf<Reconciles<typeof whole>>().toEqualTypeOf<UntypedObject>();
    expectTypeOf<Reconciles<typeof bare>>().toEqualTypeOf<KubeObject>();
    expectTypeOf<Reconciles<typeof secrets>>().toEqualTypeOf<KubeObject>();
  });

  test("is not widened by a hook's annotation", () => {
    // @ts-expect-error: it reconciles Widgets
    defineController({ name, requiresCRD: Widgets, reconcile(_: Gadget) {} });
  });

  test("fits a hook that is written apart", () => {
    const apart = async (_: Widget, { log }: Context) => log.info("reconciled");
    defineController({ name, requiresCRD: Widgets, filter: generationChanged, reconcile: apart });
  });
});

describe("watches", () => {
  test("types each entry by its own resource", () => {
    defineController({
      name,
      requiresCRD: Widgets,
      watches: [
        {
          resource: Gadgets,
          map(gadget, { cache }) {
            expectTypeOf(gadget).toEqualTypeOf<DeepReadonly<Gadget>>();
            return cache.list(Widgets, { index: ["tag", gadget.spec.colour] });
          },
        },
        { resource: ConfigMaps, map: ({ data }) => [{ name: data?.target ?? "" }] },
        { resource: "secrets", map: (secret) => (expectTypeOf(secret.data).toBeUnknown() ? [secret] : []) },
        { resource: SecretNames },
        watch(Deployments, ({ spec }) => (spec?.replicas ? [{ name: "a" }] : [])),
      ],
      reconcile: (widget) => void expectTypeOf(widget).toEqualTypeOf<Widget>(),
    });
  });

  test("takes entries that are written apart", () => {
    const watches = [watch(Gadgets, ({ spec }) => [{ name: spec.colour }]), watch(ConfigMaps)];
    defineController({ name, requiresCRD: Widgets, watches, reconcile });
  });

  test("refuses a map that is asynchronous or returns names, and an entry that is no resource", () => {
    const asynchronous = { resource: Gadgets, map: async () => [] };
    // @ts-expect-error: a map is synchronous
    defineController({ name, for: Widgets, watches: [asynchronous], reconcile });
    // @ts-expect-error: a map returns keys
    watch(Gadgets, () => ["a"]);
    // @ts-expect-error: an entry is { resource }
    defineController({ name, for: Widgets, watches: [Gadgets], reconcile });
    // @ts-expect-error: 7 is no resource
    defineController({ name, for: Widgets, watches: [{ resource: 7 }], reconcile });
  });
});

describe("ctx", () => {
  test("has as state what onStart resolves with", () => {
    defineController({
      name,
      requiresCRD: Widgets,
      async onStart({ cache }) {
        return { initial: cache.list(Widgets).length };
      },
      reconcile: (_, { state }) => void expectTypeOf(state).toEqualTypeOf<{ initial: number }>(),
      deleted: (_, { state }) => expectTypeOf(state).toEqualTypeOf<{ initial: number }>(),
      onStop: ({ state }) => expectTypeOf(state).toEqualTypeOf<{ initial: number }>(),
    });
  });

  test("has an unknown state without onStart", () => {
    defineController({
      name,
      for: Widgets,
      reconcile: (_, { state }) => void expectTypeOf(state).toBeUnknown(),
    });
  });

  test("gives readonly objects from the cache, which still serve in writes", () => {
    defineController({
      name,
      requiresCRD: Widgets,
      async reconcile(key, { cache, client, enqueue, event }) {
        const widget = cache.get(Widgets, key);
        expectTypeOf(widget).toEqualTypeOf<DeepReadonly<Widget> | undefined>();
        if (!widget) return;
        // @ts-expect-error: frozen
        widget.spec.size = 1;
        // @ts-expect-error: frozen
        widget.spec.tags.push("a");
        enqueue(widget);
        await event(widget, { reason: "Seen", message: "seen" });
        await client.update(Widgets, { ...widget, spec: { ...widget.spec, size: 2 } });
        await client.apply(
          ConfigMaps,
          { metadata: { name: "a", labels: widget.metadata.labels } },
          { owner: widget },
        );
        cache.list(ConfigMaps, { owner: widget }).sort();
      },
    });
  });

  test("types setStatus by the object's status, with conditions that need no time", () => {
    const Apps = resource<{
      status?: { url?: string; at?: { a: number; b: number }; conditions?: StatusCondition[] };
    }>("apps.example.com");
    const ready = { type: "Ready", status: "True", reason: "Done" } as const;
    const untyped = (ctx: Context) => ctx.setStatus({ anything: 1, conditions: [ready] });
    const generic = <T extends KubeObject>(ctx: Context<T>) => untyped(ctx);
    const controller = defineController({
      name,
      for: Apps,
      async reconcile(_, ctx) {
        const { setStatus } = ctx;
        expectTypeOf(setStatus({ url: null, at: { a: 1, b: 2 }, conditions: [ready] })).resolves.toBeVoid();
        await Promise.all([untyped(ctx), generic(ctx)]);
        // @ts-expect-error: misspelt
        await setStatus({ uri: "a" });
        // @ts-expect-error: a field is set whole
        await setStatus({ at: { a: 1 } });
        // @ts-expect-error: no such status
        await setStatus({ conditions: [{ ...ready, status: "Yes" }] });
      },
    });
    expectTypeOf(controller).toExtend<Controller>();
    const deployments = defineController({
      name,
      for: Deployments,
      reconcile: (_, { setStatus }) =>
        setStatus({ replicas: 1, conditions: [{ ...ready, lastUpdateTime: "" }] }),
    });
    const all = [controller, deployments, {} as Controller];
    expectTypeOf(all).toEqualTypeOf<Controller[]>();
    defineController({ name, for: "apps.example.com", reconcile: (_, ctx) => ctx.setStatus({ any: [1] }) });
    defineController({
      name,
      for: SecretNames,
      reconcile: (_, ctx) => ctx.setStatus({ conditions: [ready] }),
    });
  });

  test("can be faked in part", () => {
    const controller = defineController({ name, for: Widgets, reconcile });
    const { client, log } = {} as Context;
    controller.reconcile({} as Widget, { client, log } as Context<Widget>);
  });

  test("types what a condition observes", () => {
    defineController({
      name,
      for: Widgets,
      when: ({ observe }) =>
        observe(Gadgets, { name: "a" }).pipe(map((gadget) => gadget?.spec.colour === "red")),
      reconcile,
    });
    // @ts-expect-error: a condition emits booleans
    defineController({ name, for: Widgets, when: () => ["yes"], reconcile });
  });
});

describe("a definition", () => {
  test("needs `for` or requiresCRD", () => {
    // @ts-expect-error: neither
    defineController({ name, reconcile });
    // @ts-expect-error: still neither
    defineController({ name, for: undefined, reconcile });
  });

  test("has no unknown or mistyped field", () => {
    // @ts-expect-error: it is called `owns`
    defineController({ name, for: Widgets, own: [Gadgets], reconcile });
    // @ts-expect-error: a number
    defineController({ name, for: Widgets, concurrency: "2", reconcile });
    // @ts-expect-error: it is called `requeueAfterMs`
    defineController({ name, for: Widgets, reconcile: async () => ({ requeueAfter: 5 }) });
    // @ts-expect-error: a delay is returned as { requeueAfterMs }
    defineController({ name, for: Widgets, reconcile: () => 5 });
    // @ts-expect-error: `each` stands alone
    defineController({ name, requiresCRD: [{ each: {} }], reconcile });
  });

  test("may return a delay on some paths only", () => {
    defineController({
      name,
      for: Widgets,
      async reconcile({ spec }) {
        if (spec.size > 0) return { requeueAfterMs: 5 };
      },
    });
  });

  test("of any type goes into a group or a Manager, and can be spread into another", () => {
    const typed = defineController({
      name,
      for: Widgets,
      indexes: { tag: ({ spec }) => spec.tags },
      watches: [watch(Gadgets, () => [])],
      onStart: () => new Map<string, number>(),
      reconcile,
    });
    expectTypeOf(typed).toExtend<Item>();
    defineGroup({ name, controllers: [typed, defineController({ name, for: "secrets", reconcile })] });
    const renamed = defineController({ ...typed, name: "other", for: Widgets });
    expectTypeOf<Reconciles<typeof renamed>>().toEqualTypeOf<Widget>();
  });
});
