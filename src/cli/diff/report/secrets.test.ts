import { expect, test } from "vitest";
import { Secrets } from "./secrets.js";

const secrets = new Secrets();
secrets.noteIn("secrets", { items: [{ data: { password: btoa("p@ss word"), short: btoa("no") } }] });
secrets.noteIn("secrets", { stringData: { key: "line one\nline two", next: "word games", pin: "4711" } });
secrets.noteIn("configmaps", { data: { open: btoa("public") } });

test.for([
  ["log in with p@ss word, twice: p@ss word", "log in with (hidden), twice: (hidden)"],
  ["pg://me:p%40ss%20word@db", "pg://me:(hidden)@db"],
  [btoa("p@ss word"), "(hidden)"],
  ["cut off at p@ss w…", "cut off at (hidden)…"],
  ["only line two", "only (hidden)"],
  ["two that overlap: p@ss word games.", "two that overlap: (hidden)."],
  ["no public p@ss", "no public p@ss"],
])("%s", ([text, expected]) => {
  expect(secrets.without(text)).toBe(expected);
});

test.for([
  ["a text", { list: ["p@ss word"] }, true],
  ["a key", { "p@ss word": "" }, true],
  ["a number", { pin: 4711 }, true],
  ["none", { pin: 471, list: ["public", null] }, false],
])("a value is found in %s", ([, json, expected]) => {
  expect(secrets.areIn(json)).toBe(expected);
});
