import { once } from "node:events";
import { createServer } from "node:http";
import { pipeline } from "node:stream/promises";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { EVENT_LIMIT_BYTES, RESPONSE_LIMIT_BYTES } from "../../src/kube/responses.js";
import { HttpTransport } from "../../src/kube/transport.js";
import { faults } from "../support/proxy.js";
import { createRig, WIDGET_LIST, WIDGET_WATCH } from "./rig.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const MIB = 1024 * 1024;
/** etcd refuses a request of 1.5 MiB, and the rest of the object takes some of that. */
const LARGEST = 1.5 * MIB - 4096;

test("an object of the server's largest size passes intact through list, watch and write", async (context) => {
  const rig = await createRig(cluster, context);
  // Characters of one to four bytes, so that some are split between chunks.
  const textOf = (unit, bytes = LARGEST) => unit.repeat(bytes / Buffer.byteLength(unit));
  const [listed, written] = [textOf("aé€😀"), textOf("😀€éb")];
  const key = { namespace: rig.namespace, name: "large" };
  await rig.install();
  await rig.put("large", { text: listed });
  await rig.run();
  await rig.converged();
  await rig.watching();
  const { cache, client } = rig.context;
  // Compared with ===, as a failure would otherwise print megabytes.
  expect(cache.get(rig.name, key).spec.text === listed).toBe(true);

  const lists = rig.proxy.matching(WIDGET_LIST).length;
  const answer = await client.apply(rig.name, { metadata: key, spec: { text: written } });
  await rig.converged();
  expect([answer, cache.get(rig.name, key)].map(({ spec }) => spec.text === written)).toEqual([true, true]);
  expect(rig.proxy.matching(WIDGET_LIST)).toHaveLength(lists);
  await expect(client.patch(rig.name, key, { spec: { text: textOf("a", LARGEST + 8192) } })).rejects.toThrow(
    /too large/,
  );
});

test("a page over the limit is asked for again in smaller pages, and an event over the limit by a list", async (context) => {
  const rig = await createRig(cluster, context);
  const full = (request) => WIDGET_LIST(request) && request.query.get("limit") === "500";
  rig.proxy.inject(full, faults.answer(200, " ".repeat(RESPONSE_LIMIT_BYTES + 1)), { times: 1 });
  await rig.start();
  const limits = rig.proxy.matching(WIDGET_LIST).map(({ query }) => query.get("limit"));
  expect(limits.slice(0, 2)).toEqual(["500", "125"]);

  rig.proxy.interrupt(WIDGET_WATCH, faults.answer(200, "x".repeat(EVENT_LIMIT_BYTES + 1)));
  const { message } = await rig.running.waitForState("widgets", "running", { reason: "ListFailed" });
  expect(message).toBe(
    `cannot watch ${rig.name} in "${rig.namespace}": the server sent a watch event of more than 16 MiB`,
  );
  await rig.change();
  await rig.recovered();
  expect(rig.proxy.matching(WIDGET_LIST)).toHaveLength(limits.length + 1);
});

test.for([
  ["a response", 200, "request", RESPONSE_LIMIT_BYTES],
  ["an error page", 502, "request", RESPONSE_LIMIT_BYTES],
  ["a watch event", 200, "watch", EVENT_LIMIT_BYTES],
])(
  "%s that goes on and on is hung up on at the limit",
  async ([, code, method, limit], { onTestFinished }) => {
    let sent = 0;
    let hungUp: Promise<boolean>;
    function* gibibyte() {
      const chunk = Buffer.alloc(MIB, "x");
      for (; sent < 1024 * MIB; sent += MIB) yield chunk;
    }
    const server = createServer((_, response) => {
      hungUp = pipeline(gibibyte(), response.writeHead(code)).then(
        () => false,
        () => true,
      );
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const transport = new HttpTransport(async () => ({
      server: new URL(`http://127.0.0.1:${server.address().port}`),
      credentials: async () => ({ headers: {}, tls: {} }),
    }));
    onTestFinished(() => {
      transport.close();
      server.close();
    });

    const call = transport[method]({ path: "/", signal: new AbortController().signal }, () => {});
    await expect(call).rejects.toThrow(`of more than ${limit / MIB} MiB`);
    expect(await hungUp).toBe(true);
    // The rest lay in the kernel's buffers.
    expect(sent).toBeLessThan(limit + 48 * MIB);
  },
);
