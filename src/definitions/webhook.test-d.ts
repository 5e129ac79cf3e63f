import { expectTypeOf, test } from "vitest";
import {
  type DeepReadonly,
  defineWebhook,
  type Item,
  type ObjectOf,
  resource,
  type UntypedObject,
  type Webhook,
} from "../index.js";

const Widgets = resource<{ spec: { size: number; tags: string[] } }>("widgets.example.com");
type Widget = ObjectOf<typeof Widgets>;

test("for types both hooks, and only mutate may edit", () => {
  const webhook = defineWebhook({
    name: "widgets",
    for: Widgets,
    async validate(widget, { old }) {
      expectTypeOf(widget).toEqualTypeOf<DeepReadonly<Widget>>();
      expectTypeOf(old).toEqualTypeOf<DeepReadonly<Widget> | undefined>();
      if (widget.spec.size > 9) return "too large";
    },
    mutate(widget) {
      expectTypeOf(widget).toEqualTypeOf<Widget>();
    },
  });
  expectTypeOf(webhook).toExtend<Item>();
  defineWebhook({
    name: "any",
    for: "pods",
    mutate: (pod) => void expectTypeOf(pod).toEqualTypeOf<UntypedObject>(),
  });
});

test("validate returns no boolean, and mutate no object", () => {
  // @ts-expect-error
  defineWebhook({ name: "a", for: Widgets, validate: (widget) => widget.spec.size > 0 });
  // @ts-expect-error
  defineWebhook({ name: "a", for: Widgets, mutate: (widget) => ({ ...widget }) });
});

test("a webhook by path keeps its types", () => {
  const webhook = defineWebhook<Widget>({
    path: "/admit",
    admit: ({ object }) => ({ allowed: object?.spec.size === 1 }),
  });
  expectTypeOf(webhook).toExtend<Webhook>();
  expectTypeOf<Webhook["path"]>().toEqualTypeOf<string>();
});
