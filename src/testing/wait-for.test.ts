import { expect, test } from "vitest";
import { waitFor } from "./wait-for.js";

test("it goes on past falsy values and throws, and returns the first truthy value", async () => {
  const steps = [() => undefined, () => JSON.parse("{"), async () => 0, () => "done"];
  expect(await waitFor(() => steps.shift()())).toBe("done");
});

test.each([
  [() => false, "The check last gave false"],
  [() => Promise.reject(new Error("no such widget")), "no such widget"],
  [() => new Promise(() => {}), "The check never returned"],
])("a timeout says what was awaited and what was last seen (%#)", async (check, last) => {
  const waiting = waitFor(check, { timeoutMs: 30, description: "a widget" });
  await expect(waiting).rejects.toThrow(`Timed out after 30 ms waiting for a widget\n${last}`);
});
