import { expect, test } from "vitest";
import { Secrets } from "./secrets.js";

const secrets = new Secrets();
secrets.noteIn("secrets", { items: [{ data: { password: btoa("p@ss word"), short: btoa("no") } }] });
secrets.noteIn("secrets", { stringData: { key: "line one\nline two", next: "word games" } });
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
  expect(secrets.without({ list: [text] })).toEqual({ list: [expected] });
});
