import { once } from "node:events";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { delimiter, join } from "node:path";
import { defineController, defineTask } from "oncrd";
import { certificateExpiry, ttl } from "oncrd/controllers";
import { type Cluster, startCluster } from "oncrd/testing";
import { type Browser, chromium } from "playwright-core";
import { NEVER } from "rxjs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { gate } from "./manager/support.js";
import { balanced } from "./shards/support.js";
import { standInCRD } from "./support/crds.js";
import { faults, startProxy } from "./support/proxy.js";
import { troubled } from "./support/troubled.js";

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
    for (const state of STATES) report(state, { state, message: "x".repeat(30_000) });
    await once(stopping, "abort");
  },
});

/** A task with 64 rows that run, and a way to change one. */
function crowd() {
  const made = {};
  made.task = defineTask({
    name: "crowd",
    async run({ report, stopping }) {
      made.report = report;
      for (let index = 10; index < 74; index++) report(`part-${index}`, { state: "running" });
      await once(stopping, "abort");
    },
  });
  return made;
}

const PHONE = { width: 360, height: 740 };
const DESKTOP = { width: 1280, height: 720 };

/** Whether all of it is in the window, with nothing on top of its middle. */
const isInSight = (locator) =>
  locator.evaluate((node) => {
    const { left, top, right, bottom } = node.getBoundingClientRect();
    const onTop = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    return left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight && node.contains(onTop);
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

  async function open(controllers, options, settings) {
    const running = await cluster.runManager({
      controllers,
      healthProbeBindAddress: "127.0.0.1:0",
      ...settings,
    });
    await running.waitForState(controllers[0].name, "running");
    const { address } = running.logs.find(({ server }) => server === "probes");
    const page = await browser.newPage(options);
    onTestFinished(() => page.close().then(running.stop));
    // The page polls five times as often, which keeps these tests short.
    await page.addInitScript(() => {
      const { setTimeout: original } = window;
      window.setTimeout = (callback, delayMs) => original(callback, delayMs / 5);
    });
    const [errors, requests] = [[], new Set()];
    page.on("pageerror", (error) => errors.push(error));
    page.on("console", (message) => errors.push(message.text()));
    page.on("request", (request) =>
      requests.add(`${request.method()} ${request.url().replace(`http://${address}`, "")}`),
    );
    const response = await page.goto(`http://${address}/`);
    const row = (text) => page.locator("#controllers tbody", { hasText: text });
    const textOf = (selector) => expect.poll(() => page.locator(selector).allInnerTexts().then(String));
    return { running, address, page, response, errors, requests, row, textOf };
  }

  test("the header has the shards and what is amiss with them, and only if something is sharded", async () => {
    const { running, page, textOf } = await open([ttl], { viewport: PHONE });
    await textOf("#role").toBe("leader");
    expect(await page.locator("#shards").isVisible()).toBe(false);
    running.manager.add(defineController({ name: "shared", for: "secrets", sharded: true, reconcile() {} }));
    await textOf("#shards").toBe("64 of 64 shards, 1 replica");

    const shards = { held: 21, total: 64, replicas: 3, message: MARKUP };
    const json = { ...running.manager.status(), controllers: [], leader: false, shards };
    await page.route("**/statusz?history", (route) => route.fulfill({ json }));
    await textOf("#role, #shards, #shard-trouble").toBe(
      `follower,21 of 64 shards, 3 replicas,Shards: ${MARKUP}`,
    );
    for (const part of ["#shards", "#shard-trouble", "#filter"])
      expect(await isInSight(page.locator(part))).toBe(true);
  });

  test("each of three replicas' pages names its replica, and the one at which an object fails", async () => {
    const fleet = troubled(cluster, "fleet", { sharded: true });
    const settings = { leaderElect: true, leaderElectionId: "fleet", leaderElectRetryPeriodMs: 200 };
    const tabs = [];
    for (const viewport of [DESKTOP, PHONE, DESKTOP])
      tabs.push(await open([fleet.controller], { viewport }, settings));
    await balanced(...tabs.map(({ running }) => running));
    // They share a host, so a part of the UUID tells them apart.
    const names = tabs.map(({ running }) =>
      running.manager
        .status()
        .replicas.find(({ self }) => self)
        .identity.slice(0, hostname().length + 9),
    );
    for (const { textOf } of tabs) await textOf(".health").toBe("well,well,well");

    await fleet.create("ship", { does: "fail" });
    const failsAt = ({ running }) => running.manager.status().controllers[0].objects.failing > 0;
    await expect.poll(() => tabs.some(failsAt)).toBe(true);
    const notice = `Elsewhere, the replica ${names[tabs.findIndex(failsAt)]} has 1 object failing (fleet).`;
    for (const [index, tab] of tabs.entries()) {
      const { page, textOf, errors } = tab;
      await textOf("#replica").toBe(names[index]);
      await textOf("#elsewhere").toBe(failsAt(tab) ? "" : notice);
      await textOf(".health[data-tone=danger]").toBe("1 object failing (fleet)");
      await textOf(".reported").toMatch(/^((now|\d+s ago),?){3}$/);
      expect(await page.getByRole("img", { name: /^in trouble since/ }).count()).toBe(Number(failsAt(tab)));
      expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
      expect(errors).toEqual([]);
    }

    const { running, page, textOf } = tabs.find((tab) => !failsAt(tab));
    await page.getByRole("searchbox", { name: "An object to explain" }).fill("default/ship");
    await page.keyboard.press("Enter");
    await textOf(".ask").toContain(`exec ${hostname()} -- oncrd explain default/ship`);

    const status = running.manager.status();
    const report = { ...status.replicas.find(({ self }) => self).report, troubled: [MARKUP] };
    report.rows.failed = 1;
    const json = { ...status, controllers: [], replicas: [...status.replicas, { identity: MARKUP, report }] };
    await page.route("**/statusz?history", (route) => route.fulfill({ json }));
    await textOf("#replicas tbody:last-child :is(.pod, .health)").toBe(
      `${MARKUP},1 controller failed (${MARKUP})`,
    );
    expect(await page.locator(".markup").count()).toBe(0);
  });

  test("a shutdown shows in the header, and the rows that have stopped stay", async () => {
    const { opened, open: release } = gate();
    const slow = defineController({ name: "slow", for: "secrets", reconcile() {}, onStop: () => opened });
    const { running, textOf } = await open([slow, ttl]);
    await textOf(".summary .state").toBe("running,running");
    const stopped = running.stop();
    await textOf("#shutdown, .summary .state").toBe("This process is shutting down.,stopping,stopped");
    release();
    await stopped;
  });

  test("it follows a controller live, with its timeline and its informers, from its own server alone", async () => {
    const { running, page, errors, requests, row } = await open([ttl, certificateExpiry]);
    const controller = row("certificate-expiry");
    const shown = () => expect.poll(() => controller.locator("tr").first().innerText());
    const informers = () => expect.poll(() => page.locator("#informers").innerText());
    await shown().toMatch(/waiting\s+CRDNotFound certificates.cert-manager.io is not installed/);
    await informers().toMatch(/configmaps\s+v1\s+oncrd.dev\/expires=true\s+0\s+ttl/);

    await cluster.installCRD(standInCRD("certificates.cert-manager.io"));
    await shown().toMatch(/running\s+0\s+\d+s\s+1/);
    await informers().toContain("certificates.cert-manager.io");
    await controller.getByRole("button", { name: "certificate-expiry" }).click();
    await cluster.uninstallCRD("certificates.cert-manager.io");
    await shown().toContain("waiting");
    await informers().not.toContain("certificates.cert-manager.io");

    // The list that was opened before these changes is still open, and still has the focus.
    const lately = ["starting", "running", "stopping", "waiting"];
    expect((await controller.locator("li .state:visible").allInnerTexts()).reverse().slice(-4)).toEqual(
      lately,
    );
    expect(await controller.locator("button:focus").getAttribute("aria-expanded")).toBe("true");
    const segments = await controller
      .locator(".timeline [data-state]")
      .evaluateAll((all) => all.filter((each) => each.offsetWidth >= 3).map((each) => each.dataset.state));
    expect(segments.slice(-4)).toEqual(lately);
    expect(await controller.getByRole("img", { name: /^stopping \(CRDDeleted\) for / }).count()).toBe(1);

    await running.manager.remove("certificate-expiry");
    await expect.poll(() => page.locator("#controllers .name").allInnerTexts()).toEqual(["ttl"]);
    const unexpected = [...requests].filter(
      (each) => !/^GET \/(statusz(\?history|\/objects\?.*))?$/.test(each),
    );
    expect(unexpected).toEqual([]);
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

  test.for([
    ["light", DESKTOP],
    ["dark", PHONE],
  ])("all text is readable in %s at %j, and no message takes over", async ([colorScheme, viewport]) => {
    const { page, row } = await open([ttl, reporter], { colorScheme, viewport });
    await row("disabled").getByRole("button").click();
    const { background, colors, overflow } = await page
      .locator("section:has(#controllers)")
      .evaluate((section) => ({
        background: getComputedStyle(section).backgroundColor,
        colors: [...document.querySelectorAll("header *, main *")]
          .filter((node) => node.textContent)
          .map((node) => getComputedStyle(node).color),
        overflow: document.documentElement.scrollWidth - innerWidth,
      }));
    expect(luminance(background) > 0.5).toBe(colorScheme === "light");
    // WCAG's level AA.
    for (const color of new Set(colors)) expect(contrast(color, background), color).toBeGreaterThan(4.5);
    expect(overflow).toBeLessThanOrEqual(0);
    expect((await row("disabled").boundingBox()).height).toBeLessThan(viewport.height / 2);
    await page.evaluate(() => scrollTo(0, 0));
    expect(await isInSight(page.locator(".summary .state").first())).toBe(true);
    expect(await isInSight(page.locator("#legend"))).toBe(true);
  });

  test("among many rows the failed one comes first, and a count or the filter finds any", async () => {
    const many = crowd();
    const { page, row, textOf } = await open([many.task], { viewport: DESKTOP });
    const first = () => textOf("#controllers tbody:first-of-type .instance");
    const button = row("part-60").getByRole("button");
    await button.evaluate((node) => node.scrollIntoView({ block: "center" }));
    expect(await isInSight(page.getByRole("columnheader", { name: "State" }))).toBe(true);

    // The view stays where it is when a row leaves it, and when one comes back.
    many.report("part-59", { state: "failed" });
    await first().toBe("part-59");
    expect(await isInSight(button)).toBe(true);
    many.report("part-59", { state: "running" });
    await first().toBe("");
    expect(await isInSight(button)).toBe(true);

    await button.press("Enter");
    await row("part-60")
      .locator(".instance")
      .evaluate((node) => getSelection().selectAllChildren(node));
    many.report("part-60", { state: "failed" });
    await first().toBe("part-60");
    expect(await row("part-60").locator("button:focus").getAttribute("aria-expanded")).toBe("true");
    expect(await page.evaluate(() => getSelection().toString())).toBe("part-60");

    await page.getByRole("link", { name: "1 failed" }).click();
    await textOf(".instance:visible").toBe("part-60");
    await page.getByRole("link", { name: "all 65" }).click();
    await page.getByRole("searchbox", { name: "Filter controllers" }).fill("PART-33");
    await textOf(".instance:visible").toBe("part-33");
  });

  test("a row opens to its objects in trouble, and each of those to its history", async () => {
    const shop = troubled(cluster, "shop");
    await Promise.all([
      shop.create("web", { does: "fail", error: `${MARKUP}\u202e` }),
      shop.create("hung", { does: "hang" }),
      shop.create("busy", { does: "loop" }),
    ]);
    const { page, row, errors, textOf } = await open([shop.controller], {}, { stuckAfterMs: 1000 });
    await textOf(".problems").toBe("1 failing, 1 stuck, 1 looping");
    expect(await row("shop").locator(".summary .state").getAttribute("data-tone")).toBe("danger");
    await row("shop").getByRole("button").click();
    await textOf("[data-name=busy] summary").toMatch(
      /looping.*"patch configmaps default\/busy" changes data.round/s,
    );
    await shop.change("busy", { does: "succeed" });
    await textOf("[data-name=hung] summary").toMatch(/stuck.*a call has not returned/s);

    await page.locator("[data-name=web] summary").press("Enter");
    await textOf("[data-name=web]").toContain(`${MARKUP}\\u202e\ncaused by\nconnection refused`);
    expect(await page.locator(".markup").count()).toBe(0);

    // It stays in the list while it is open.
    await shop.change("web", { does: "succeed" });
    await textOf("[data-name=web]").toMatch(/^idle.*reconcile succeeded.*it was changed: data.does/s);
    expect(errors).toEqual([]);
  });

  test.for([
    ["phone", PHONE],
    ["desktop", DESKTOP],
  ])(
    "on a %s, a row counts the objects that wait, and opens to why and to what they read",
    async ([name, viewport]) => {
      const bank = troubled(cluster, name);
      await bank.create(`${name}-vault`, { does: "need", secret: "admin" });
      await bank.create(`${name}-till`, { does: "wait", error: MARKUP });
      const { page, row, errors, textOf } = await open([bank.controller], { viewport });
      await textOf(".summary .waiting").toBe("2 objects waiting");
      expect(await isInSight(page.locator(".summary .waiting"))).toBe(true);
      // On one line, "2" and "2 objects waiting" must not run together.
      const before = page
        .locator(".summary .waiting")
        .evaluate((node) => getComputedStyle(node, "::before").content);
      expect(await before).toBe(viewport === PHONE ? '"· "' : "none");
      await textOf("#informers").toMatch(/secrets.*all, but whole only for children/s);
      expect(await row(name).locator(".summary .state").getAttribute("data-tone")).not.toBe("danger");

      await row(name).getByRole("button").click();
      await textOf(".troubled h3").toBe("Objects in trouble or waiting");
      await textOf(`[data-name=${name}-till] summary`).toContain(`InUse: ${MARKUP}`);
      await page.locator(`[data-name=${name}-vault] summary`).press("Enter");
      await textOf(`[data-name=${name}-vault]`).toMatch(
        /^waiting.*ReferenceNotFound.*ended as waiting.*need secrets default\/admin: not found/s,
      );
      expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
      expect([await page.locator(".markup").count(), errors]).toEqual([0, []]);
    },
  );

  test("a stalled row comes first with a count of its own, and notices tell of rejections and withheld messages", async () => {
    const waits = defineController({ name: "waits", for: "secrets", when: () => NEVER, reconcile() {} });
    const { running, page, row, textOf } = await open(
      [ttl, waits],
      { viewport: DESKTOP },
      { stuckAfterMs: 50 },
    );
    await textOf(".summary .name").toBe("waits,ttl");
    await textOf(".problems").toMatch(/^stalled for \w+,$/);
    expect(await row("waits").locator(".summary .state").getAttribute("data-tone")).toBe("danger");
    await page.getByRole("link", { name: "1 stalled" }).click();
    await textOf(".summary .name:visible").toBe("waits");

    const unhandledRejections = { count: 2, latestAt: new Date().toISOString(), message: MARKUP };
    const { controllers, ...rest } = running.manager.status();
    const rows = controllers.map((each) => ({ ...each, history: [] }));
    const json = { ...rest, controllers: rows, unhandledRejections, messagesWithheld: true };
    await page.route("**/statusz?history", (route) => route.fulfill({ json }));
    await textOf("#rejections").toMatch(/^2 unhandled rejections, the latest at .*: <b class/);
    await textOf("#withheld").toContain("kubectl port-forward");
    expect(await isInSight(page.locator("#rejections"))).toBe(true);
  });

  test("a list that is cut says so, and any object can be looked up", async () => {
    const orders = troubled(cluster, "orders");
    await Promise.all(
      Array.from({ length: 105 }, (_, index) => orders.create(`o${index}`, { does: "fail" })),
    );
    const { page, row, textOf } = await open([orders.controller]);
    await row("orders").getByRole("button").click();
    await textOf(".troubled .note").toContain("The list is cut: these are 100 of 105.");

    const lookUp = async (name) => {
      await page.getByRole("searchbox", { name: "An object to explain" }).fill(name);
      await page.keyboard.press("Enter");
    };
    await lookUp("default/o104");
    await textOf("#found").toMatch(/default\/o104 \(configmaps, controller orders\).*no database/s);
    await lookUp("other");
    await textOf("#found").toMatch(/No controller is reconciling other.*controller=orders/s);
  });

  test("where objects are refused, it keeps the counts and says how to see more", async () => {
    const { page, row, textOf } = await open([ttl]);
    await page.route("**/statusz/objects?*", (route) => route.fulfill({ status: 403 }));
    await row("ttl").getByRole("button").click();
    await textOf(".troubled .note").toContain("kubectl port-forward");
    await textOf(".summary .total").toBe("0");
    expect(await page.locator("#problem").isHidden()).toBe(true);
  });

  test("an instance whose CRD has gone keeps a row with its history", async () => {
    await cluster.installCRD(standInCRD("widgets.gone.example.com"));
    const each = { group: "gone.example.com" };
    const { row, textOf } = await open([
      defineController({ name: "audit", requiresCRD: { each }, reconcile() {} }),
    ]);
    await row("widgets.gone").getByRole("button").click();
    await cluster.uninstallCRD("widgets.gone.example.com");
    await textOf(".summary .state").toBe("waiting,gone");
    await textOf(".changes:visible").toMatch(/stopping\s+CRDDeleted.*running/s);
  });

  test("the header, which stays in sight, says when the API server or the process is out of reach", async () => {
    const proxy = await startProxy(cluster);
    onTestFinished(proxy.stop);
    const settings = { kubeconfig: proxy.kubeconfig };
    const { running, address, page, row, textOf } = await open(
      [ttl, crowd().task],
      { viewport: PHONE },
      settings,
    );
    await row("part-73").scrollIntoViewIfNeeded();
    proxy.inject("/", faults.status(503));
    proxy.resetConnections();
    await textOf("#outage").toMatch(/^The API server has not answered since .*503/);
    expect(await isInSight(page.locator("#outage"))).toBe(true);

    const filter = () => page.locator("main").evaluate((main) => getComputedStyle(main).filter);
    await running.stop();
    await textOf("#problem").toContain("last known status");
    expect(await isInSight(page.locator("#problem"))).toBe(true);
    expect(await filter()).toBe("grayscale(1)");

    const next = await cluster.runManager({ controllers: [reporter], healthProbeBindAddress: address });
    await row(MARKUP).waitFor();
    await expect.poll(() => page.locator(".notice:visible").count()).toBe(0);
    expect(await filter()).toBe("none");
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
