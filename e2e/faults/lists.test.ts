import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { startSuite } from "../authoring/support.js";
import { faults, isListOf } from "../support/proxy.js";

const { test } = await startSuite();

/** The address of a server of the test's own. */
async function serve(handler, onTestFinished) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

test.for([false, true])(
  "a large list is compressed unless that is disabled (%s)",
  async (disabled, { scope }) => {
    const text = "größe ".repeat(50_000);
    await scope.configMaps.create("large", { data: { text } });
    const proxy = await scope.proxy();
    const config = parse(readFileSync(proxy.kubeconfig, "utf8"));
    config.clusters[0].cluster["disable-compression"] = disabled;
    writeFileSync(proxy.kubeconfig, stringify(config));
    const { manager } = await scope.run([], { kubeconfig: proxy.kubeconfig });
    const [{ data }] = await manager.client.list("configmaps");
    expect(data.text === text).toBe(true);
    expect(proxy.matching(isListOf("configmaps"))[0].bytes > 400_000).toBe(disabled);
  },
);

test("a list that is not the gzip it claims to be is an error", async ({ scope }) => {
  const proxy = await scope.proxy();
  proxy.inject(isListOf("configmaps"), faults.answer(200, "{}", { "content-encoding": "gzip" }));
  const { manager } = await scope.run([], { kubeconfig: proxy.kubeconfig });
  await expect(manager.client.list("configmaps")).rejects.toThrow("the server's answer is not valid gzip");
});

test("a small answer that inflates to 4 GiB is refused under a 256 MiB heap", async ({ onTestFinished }) => {
  const bomb = Buffer.concat(Array(512).fill(gzipSync(Buffer.alloc(8 * 1024 * 1024, " "))));
  const url = await serve(
    (_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end(bomb),
    onTestFinished,
  );
  const program = `
    const { HttpTransport } = await import(process.argv[1]);
    const credentials = async () => ({ headers: {}, tls: {} });
    const transport = new HttpTransport(async () => ({ server: new URL(process.argv[2]), credentials }));
    const { signal } = new AbortController();
    await transport.request({ path: "/", isList: true, signal }).catch((error) => console.log(error.message));
    transport.close();`;
  const built = new URL("kube/transport.js", import.meta.resolve("oncrd")).href;
  const flags = ["--max-old-space-size=256", "--input-type=module", "--eval", program, built, url];
  const { stdout } = await promisify(execFile)(process.execPath, flags);
  expect(stdout).toBe("the server sent a response of more than 64 MiB\n");
});
