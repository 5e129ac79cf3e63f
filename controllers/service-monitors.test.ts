import { expect, test, vi } from "vitest";
import { serviceMonitors } from "./service-monitors.js";

const web = { name: "web", port: 80, targetPort: 8080 };
const admin = { name: "admin", port: 8080, targetPort: 9000 };
const metrics = { name: "metrics", port: 9090, targetPort: "stats" };
const dns = { name: "dns", port: 53, targetPort: 53, protocol: "UDP" };

/** The endpoint that is applied, or the Event that is recorded in its place. */
async function outcome(ports, settings) {
  const entries = Object.entries({ scrape: "true", ...settings });
  const annotations = Object.fromEntries(entries.map(([key, value]) => [`prometheus.io/${key}`, value]));
  const [apply, event] = [vi.fn(), vi.fn()];
  const service = { metadata: { name: "shop", annotations }, spec: { ports } };
  const client = { conditionally: (_resource, _key, decide) => decide(undefined, { apply }) };
  await serviceMonitors.reconcile(service, { cache: { get() {} }, client, event });
  return apply.mock.lastCall?.[0].spec.endpoints[0] ?? event.mock.lastCall?.[1];
}

test.for([
  ["the only TCP port needs no annotation", [dns, web], {}, { port: "web" }],
  ["a port called metrics needs no annotation", [web, metrics], {}, { port: "metrics" }],
  ["a port is found by its name", [web, admin], { port: "admin" }, { port: "admin" }],
  ["a number is first read as the pod's port", [admin, web], { port: "8080" }, { port: "web" }],
  ["a number is then read as the Service's port", [web, metrics], { port: "9090" }, { port: "metrics" }],
  [
    "spaces and capitals do no harm",
    [web],
    { scrape: "True", port: "80\n", scheme: " HTTPS" },
    { port: "web", scheme: "https" },
  ],
  [
    "a choice of ports is left to the user",
    [web, admin],
    {},
    { message: "prometheus.io/port is not set. Set it to one of: web, admin." },
  ],
  ["a UDP port is unusable", [web, dns], { port: "53" }, { reason: "UnusablePort" }],
  [
    "a Service without ports is told to add one",
    undefined,
    {},
    { message: expect.stringContaining("Add a TCP port") },
  ],
  ["an unknown scheme is reported", [web], { scheme: "grpc" }, { reason: "UnusableScheme" }],
])("%s", async ([, ports, settings, expected]) => {
  expect(await outcome(ports, settings)).toMatchObject(expected);
});

test("a Service that says false is not scraped", async () => {
  expect(await outcome([web], { scrape: "false" })).toBeUndefined();
});
