import fc from "fast-check";

/** Each has owners of the same names, and steps of its own. */
export const NAMESPACES = 6;
export const OWNERS = ["a", "b"];
/** Few, so that owners and strangers often want the same one. Routes have them too. */
export const NAMES = ["one", "two", "three", "four"];

const owner = fc.constantFrom(...OWNERS);
const name = fc.constantFrom(...NAMES);
const kind = fc.constantFrom("map", "map", "route");
const rarely = fc.constantFrom(false, false, false, true);

/** `gated`: it is ready only once a step has said so. `fresh`: the edit changes its value. */
const entry = fc.record({
  kind,
  name,
  keep: rarely,
  adopt: rarely,
  gated: rarely,
  fresh: fc.boolean(),
});

/** Alternatives with their wave. No child is in it twice. */
const list = fc
  .tuple(
    fc.uniqueArray(entry, {
      maxLength: 5,
      selector: ({ kind, name }) => kind + name,
    }),
    fc.infiniteStream(fc.record({ joins: rarely, wave: fc.constantFrom(0, 0, 1, 2) })),
  )
  .map(([entries, layout]) => {
    const groups = [];
    for (const each of entries) {
      const { joins, wave } = layout.next().value;
      const last = groups.at(-1);
      if (last && (joins || last.entries.at(-1).kind === "route")) last.entries.push(each);
      else groups.push({ wave, entries: [each] });
    }
    return groups;
  });

const step = (weight, type, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }),
});

const localStep = fc.oneof(
  step(10, "edit", { owner, list }),
  step(3, "drift", { kind, name, value: fc.constantFrom("drift", null) }),
  step(3, "gate", { kind, name, open: fc.constantFrom(true, true, false) }),
  step(2, "delete", { kind, name }),
  step(2, "intrude", { name, of: fc.constantFrom("nobody", "stranger") }),
  step(1, "forge", { owner, name }),
  step(1, "deleteOwner", {
    owner,
    policy: fc.constantFrom("Background", "Foreground", "Orphan"),
  }),
);

const times = fc.integer({ min: 1, max: 6 });
const watched = fc.constantFrom("configmaps", "secrets", "routes");
const globalStep = fc.oneof(
  step(3, "toggleCRD"),
  step(2, "restart"),
  step(2, "refuse", {
    method: fc.constantFrom("PATCH", "DELETE", "GET"),
    times,
  }),
  step(2, "loseAnswers", { method: fc.constantFrom("PATCH", "DELETE"), times }),
  step(2, "lag", { watched }),
  step(1, "relist", { watched }),
  step(1, "resetConnections"),
);

/** All of it happens at once. */
const beat = fc.record({
  global: fc.option(globalStep, { freq: 3 }),
  local: fc.array(localStep, { minLength: NAMESPACES, maxLength: NAMESPACES }),
});

/** Rounds of beats. After each round the faults end, and everything must converge. */
export const scenarios = fc.array(fc.array(beat, { minLength: 2, maxLength: 6 }), {
  minLength: 6,
  maxLength: 6,
});
