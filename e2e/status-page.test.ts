import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineTask } from "oncrd";
import { certificateExpiry, ttl } from "oncrd/controllers";
import { type Cluster, startCluster } from "oncrd/testing";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { standInCRD } from "./support/crds.js";

const onPath = (name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
const executablePath =
  process.env.ONCRD_CHROMIUM ||
  ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath).find(existsSync);
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const MARKUP = '<b class="markup">bold</b> "quoted" &amp;';
const STATES = ["waiting", "starting", "standby", "running", "finalizing", "stopping", "failed", "disabled"];
const reporter = defineTask({
  name: "reporter",
  async run({ report, stopping }) {
    report(MARKUP, { state: "failed", reason: MARKUP, message: MARKUP });
    for (const state of STATES) report(state, { state, message: "x".repeat(300) });
    await once(stopping, "abort");
  },
});

describe.skipIf(!executablePath)("the status page in Chromium", () => {
  let cluster: Cluster;
  let browser: Browser;
  beforeAll(async () => {
    cluster = await startCluster();
    browser = await chromium.launch({ executablePath, args: QUIET });
  });
  afterAll(async () => {
    await browser?.close();
    await cluster?.stop();
  });

  async function open(controllers, options) {
    const running = await cluster.runManager({ controllers, healthProbeBindAddress: "127.0.0.1:0" });
    await running.waitForState(controllers[0].name, "running");
    const { address } = running.logs.find(({ server }) => server === "probes");
    const page = await browser.newPage(options);
    onTestFinished(() => page.close().then(running.stop));
    const [errors, requests] = [[], new Set()];
    page.on("pageerror", (error) => errors.push(error));
    page.on("console", (message) => errors.push(message.text()));
    page.on("request", (request) =>
      requests.add(`${request.method()} ${request.url().replace(`http://${address}`, "")}`),
    );
    const response = await page.goto(`http://${address}/`);
    const row = (text) => page.locator("#controllers tbody", { hasText: text });
    return { running, address, page, response, errors, requests, row };
  }

  test("it follows a controller live, with its timeline and its informers, from its own server alone", async () => {
    const { running, page, errors, requests, row } = await open([ttl, certificateExpiry]);
    const controller = row("certificate-expiry");
    const shown = () => expect.poll(() => controller.locator("tr").first().innerText());
    const informers = () => expect.poll(() => page.locator("#informers").innerText());
    await shown().toMatch(/waiting\s+CRDNotFound certificates.cert-manager.io is not installed/);
    await informers().toMatch(/configmaps\s+v1\s+oncrd.dev\/expires=true\s+0\s+ttl/);

    await cluster.installCRD(standInCRD("certificates.cert-manager.io"));
    await shown().toMatch(/running\s+\d+s\s+1/);
    await informers().toContain("certificates.cert-manager.io");
    await controller.getByRole("button", { name: "Recent states" }).click();
    await cluster.uninstallCRD("certificates.cert-manager.io");
    await shown().toContain("waiting");
    await informers().not.toContain("certificates.cert-manager.io");

    // The list that was opened before these changes is still open, and still has the focus.
    const lately = ["starting", "running", "stopping", "waiting"];
    expect((await controller.locator("li .state:visible").allInnerTexts()).slice(-4)).toEqual(lately);
    expect(await controller.locator("button:focus").getAttribute("aria-expanded")).toBe("true");
    const segments = await controller
      .locator(".timeline [data-state]")
      .evaluateAll((all) => all.filter((each) => each.offsetWidth >= 3).map((each) => each.dataset.state));
    expect(segments.slice(-4)).toEqual(lately);

    await running.manager.remove("certificate-expiry");
    await expect.poll(() => page.locator("#controllers .name").allInnerTexts()).toEqual(["ttl"]);
    expect([...requests]).toEqual(["GET /", "GET /statusz?history"]);
    expect(errors).toEqual([]);
  });

  test("markup in a name, a reason or a message is shown as text", async () => {
    const { page, response, row } = await open([ttl, reporter]);
    for (const field of [".instance", ".reason", ".message"]) {
      expect(await row(MARKUP).locator(field).first().innerText()).toBe(MARKUP);
    }
    expect(await page.locator(".markup").count()).toBe(0);
    expect(response.headers()["content-security-policy"]).toContain("default-src 'none'");
  });

  test.for(["light", "dark"])("all text is readable in %s, and long messages wrap", async (colorScheme) => {
    const { page, row } = await open([ttl, reporter], { colorScheme });
    await row("disabled").waitFor();
    const { background, colors, overflow } = await page
      .locator("section")
      .first()
      .evaluate((section) => ({
        background: getComputedStyle(section).backgroundColor,
        colors: [...section.querySelectorAll("*")]
          .filter((node) => node.textContent)
          .map((node) => getComputedStyle(node).color),
        overflow: section.scrollWidth - section.clientWidth,
      }));
    expect(luminance(background) > 0.5).toBe(colorScheme === "light");
    // WCAG's level AA.
    for (const color of new Set(colors)) expect(contrast(color, background), color).toBeGreaterThan(4.5);
    expect(overflow).toBe(0);
  });

  test("it says when the process is out of reach, and recovers", async () => {
    const { running, address, page, row } = await open([ttl]);
    await row("ttl").waitFor();
    await running.stop();
    await expect.poll(() => page.locator("#problem").innerText()).toContain("last known status");
    const next = await cluster.runManager({ controllers: [reporter], healthProbeBindAddress: address });
    await row(MARKUP).waitFor();
    expect(await page.locator("#problem").isHidden()).toBe(true);
    await next.stop();
  });
});

function luminance(color) {
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = color.match(/\d+/g).map((part) => linear(part / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(...colors) {
  const levels = colors.map((color) => luminance(color) + 0.05);
  return Math.max(...levels) / Math.min(...levels);
}
