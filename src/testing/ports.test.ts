import { expect, test } from "vitest";
import { reservePorts } from "./ports.js";

test("reservations made at once share no port", async () => {
  // Enough that blocks picked at random would all but surely collide.
  const blocks = await Promise.all(Array.from({ length: 200 }, reservePorts));
  await Promise.all(blocks.map((block) => block.release()));
  expect(new Set(blocks.flatMap(({ numbers }) => numbers)).size).toBe(600);
});
