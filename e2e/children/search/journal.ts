import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:https";
import { createInterface } from "node:readline";
import { waitFor } from "oncrd/testing";
import { parse } from "yaml";

/** Every version of some kinds' objects, from watches that share no code with the product. */
export class Journal {
  /** `{ kind, type, object, revision }`, in order within each kind. */
  events = [];
  #cluster;
  #stopping = new AbortController();

  constructor(cluster) {
    this.#cluster = cluster;
  }

  /** Resolves once the watch is open. It ends with its CRD, or with `close`. */
  follow(kind, path) {
    // For a moment after a CRD is established, a watch can be refused or ended with an error.
    return waitFor(() => this.#stopping.signal.aborted || this.#watch(kind, path).then(() => true));
  }

  close() {
    this.#stopping.abort();
  }

  async #watch(kind, path) {
    const { server, kubeconfig, request } = this.#cluster;
    const { clusters, users } = parse(readFileSync(kubeconfig, "utf8"));
    const { items, metadata } = await request("GET", path);
    const watch = get(`${server}${path}?watch=1&resourceVersion=${metadata.resourceVersion}`, {
      ca: Buffer.from(clusters[0].cluster["certificate-authority-data"], "base64"),
      headers: { authorization: `Bearer ${users[0].user.token}` },
      signal: this.#stopping.signal,
    });
    const [response] = await once(
      watch.on("error", () => {}),
      "response",
    );
    if (response.statusCode !== 200)
      throw new Error(`the watch of ${path} got ${response.resume().statusCode}`);
    const note = ({ type, object }) => {
      if (type === "ERROR") this.follow(kind, path).catch(() => {});
      else this.events.push({ kind, type, object, revision: Number(object.metadata.resourceVersion) });
    };
    for (const object of items) note({ type: "ADDED", object });
    createInterface({ input: response })
      .on("line", (line) => note(JSON.parse(line)))
      .on("error", () => {});
  }
}
