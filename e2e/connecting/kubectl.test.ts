import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { inspect } from "node:util";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { hostAccess } from "../../src/kube/credentials/host.js";
import { HttpTransport } from "../../src/kube/transport.js";
import { runKubectl } from "../../src/testing/kubectl.js";
import { kubeconfigText } from "../manager/support.js";
import { project, ROOT } from "../support/cli.js";
import { CASES, type Outcome, REFUSED } from "./cases.js";
import { direct, HAS_IPV6, jwt, servers, token } from "./stage.js";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function expectationOf(outcome: Outcome): unknown {
  if (outcome instanceof RegExp || outcome === REFUSED) return REFUSED;
  return expect.objectContaining(typeof outcome === "string" ? { username: outcome } : outcome);
}

/** Whom the server takes a client for, and which tunnels that client asked for. */
async function observe(ask: () => Promise<{ status: { userInfo: object } }>) {
  servers.tunnels.length = 0;
  const [user, error] = await ask().then(
    ({ status }) => [status.userInfo, undefined],
    (thrown) => [REFUSED, thrown],
  );
  return { user, error, tunnels: [...new Set(servers.tunnels)] };
}

test.for(Object.entries(CASES))("kubectl and oncrd: %s", async ([name, row], { skip }) => {
  skip(name.includes("IPv6") && !HAS_IPV6, "this machine has no ::1");
  const { context, list = ["config"], but, through, rotated } = row;
  const folder = project({
    config: kubeconfigText(row.cluster ?? direct, row.user ?? { token }),
    ...row.files,
  });
  if (row.files?.plugin) chmodSync(join(folder, "plugin"), 0o755);
  for (const variable of Object.keys(process.env)) {
    if (/_proxy$|^KUBERNETES_/i.test(variable)) vi.stubEnv(variable, undefined);
  }
  const KUBECONFIG = list.map((file) => file && join(folder, file)).join(delimiter);
  for (const [variable, value] of Object.entries({ KUBECONFIG, ...row.env })) vi.stubEnv(variable, value);

  const args = ["auth", "whoami", "--output=json", `--context=${context ?? ""}`];
  const askKubectl = async () => JSON.parse(await runKubectl(args, { HOME: folder }));
  let access: ReturnType<typeof hostAccess> | undefined;
  const transport = new HttpTransport(() => (access ??= hostAccess({ context })));
  onTestFinished(() => transport.close());
  const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  const { signal } = new AbortController();
  const askOncrd = () => transport.request({ method: "POST", path, body: {}, signal, guard() {} });

  async function compare(gives: Outcome): Promise<void> {
    const oncrd = await observe(askOncrd);
    // Second, as it may write to the kubeconfig.
    const kubectl = await observe(askKubectl);
    expect(kubectl.user, kubectl.error?.message).toEqual(expectationOf(but?.[1] ?? gives));
    expect(oncrd.user, oncrd.error?.message).toEqual(expectationOf(gives));
    expect(oncrd.tunnels).toEqual(through ? [through] : []);
    if (!but) expect(kubectl.tunnels).toEqual(oncrd.tunnels);
    if (!(gives instanceof RegExp)) return;
    expect(oncrd.error.message).toMatch(gives);
    const shown = inspect(oncrd.error, { depth: null, showHidden: true });
    for (const secret of ["s3cret", token, jwt, "PRIVATE KEY"]) expect(shown).not.toContain(secret);
  }

  await compare(row.gives);
  if (!rotated) return;
  for (const [file, text] of Object.entries(rotated.files)) writeFileSync(join(folder, file), text);
  vi.spyOn(performance, "now").mockReturnValue(performance.now() + 61_000);
  await compare(rotated.gives);
});

test("the docs list the differences that are kept, and no others", () => {
  const page = readFileSync(join(ROOT, "docs/operating/connecting.md"), "utf8");
  const [, , ...listed] = page.split("## Differences from kubectl")[1].matchAll(/^\| (.+?) +\|/gm);
  const pinned = Object.values(CASES).flatMap(({ but }) => but?.[0] ?? []);
  expect(new Set(listed.map(([, difference]) => difference))).toEqual(new Set(pinned));
});
