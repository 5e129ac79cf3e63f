import { execFileSync } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { init, projectName } from "./command.js";

let folder: string;
let printed: string;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "oncrd-init-"));
  vi.spyOn(console, "log").mockImplementation((text) => {
    printed = text;
  });
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

test.each([
  ["widgets", "widgets"],
  ["some/where/My Operator (2)/", "my-operator-2"],
  ["Café_ops", "cafe-ops"],
  ["2024.backups", "backups"],
  ["операторы", "my-operator"],
  ["oncrd", "my-operator"],
  [`${"a".repeat(39)}-and-more`, "a".repeat(39)],
])("the folder %s gives the name %s", (directory, name) => {
  expect(projectName(directory)).toBe(name);
});

test("it writes beside unrelated files, and prints a cd that a shell reads as one folder", async () => {
  const directory = join(folder, "Bob's $HOME ops");
  mkdirSync(directory);
  writeFileSync(join(directory, "notes.txt"), "mine");
  await init(directory);

  expect(readdirSync(directory)).toEqual(expect.arrayContaining([".gitignore", "Dockerfile", "notes.txt"]));
  for (const file of [".gitignore", ".dockerignore"])
    expect(readFileSync(join(directory, file), "utf8").split("\n")).toContain(".env*");
  expect(JSON.parse(readFileSync(join(directory, "package.json"), "utf8")).name).toBe("bob-s-home-ops");
  const cd = printed.split("\n").find((line) => line.includes("  cd "));
  expect(execFileSync("sh", ["-c", `${cd} && pwd`], { encoding: "utf8" }).trim()).toBe(directory);
});

test.each([
  ["a file", "values.yaml", (path) => writeFileSync(path, "mine")],
  ["a file where a folder goes", "controllers", (path) => writeFileSync(path, "mine")],
  ["a folder where a file goes", "Dockerfile", (path) => mkdirSync(path)],
  ["a broken link", "README.md", (path) => symlinkSync("elsewhere", path)],
  ["a broken link where a folder goes", "vendor", (path) => symlinkSync("elsewhere", path)],
])("with %s in the way, it names that and writes nothing", async (_, name, make) => {
  make(join(folder, name));
  await expect(init(folder)).rejects.toMatchObject({
    name: "InputError",
    message: expect.stringContaining(`${name} is in the way`),
  });
  expect(readdirSync(folder)).toEqual([name]);
});

test("a directory that is a file is refused, and kept", async () => {
  const file = join(folder, "taken");
  writeFileSync(file, "mine");
  await expect(init(file)).rejects.toThrow("taken is in the way");
  expect(readFileSync(file, "utf8")).toBe("mine");
});

test("an empty argument, as from an unset variable, is refused", async () => {
  await expect(init("")).rejects.toThrow("Give a folder");
});

test("without npm it says so and writes nothing", async () => {
  vi.stubEnv("PATH", folder);
  await expect(init(folder)).rejects.toThrow("needs a working npm");
  expect(readdirSync(folder)).toEqual([]);
});
