import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { ApiError } from "../../kube/errors.js";
import type { Configuration } from "../../manager/webhooks/entries.js";
import type { Request } from "../connection.js";
import { Objects } from "../objects.js";
import { waitFor } from "../wait-for.js";

const PROBE_LABEL = "oncrd.dev/probe";
/** A kind and a namespace that users' webhooks are unlikely to review. */
const PROBED = { namespace: "kube-system", plural: "limitranges" };

/**
 * Keeps webhook configurations in force. The API server takes one up a moment after storing it, and does not say
 * when. So each gets one more entry, which refuses a dry run with a label of its own and shows it that way.
 */
export class Admission {
  readonly #request: Request;
  /** By kind. */
  readonly #inForce = new Map<string, { configuration: Configuration; mark: string }>();

  constructor(request: Request) {
    this.#request = request;
  }

  /** Resolves once these have taken the place of the earlier ones. Await each call before the next. */
  async set(configurations: readonly Configuration[]): Promise<void> {
    const wanted = configurations.filter(({ webhooks }) => webhooks.length > 0);
    const objects = new Objects(this.#request);
    for (const [kind, { configuration, mark }] of this.#inForce) {
      if (wanted.some((each) => each.kind === kind)) continue;
      await objects.delete(configuration);
      await waitFor(async () => !(await this.#refuses(mark)), { description: `the ${kind} to go` });
      this.#inForce.delete(kind);
    }
    for (const configuration of wanted) {
      const { kind, webhooks } = configuration;
      if (isDeepStrictEqual(this.#inForce.get(kind)?.configuration, configuration)) continue;
      const mark = `probe${randomBytes(8).toString("hex")}`;
      await objects.apply({ ...configuration, webhooks: [probeEntry(mark, webhooks[0]), ...webhooks] });
      this.#inForce.set(kind, { configuration, mark });
      await waitFor(() => this.#refuses(mark), { description: `the ${kind} to be in force` });
    }
  }

  async #refuses(mark: string): Promise<boolean> {
    const path = `/api/v1/namespaces/${PROBED.namespace}/${PROBED.plural}?dryRun=All`;
    try {
      await this.#request("POST", path, { metadata: { name: "probe", labels: { [PROBE_LABEL]: mark } } });
      return false;
    } catch (error) {
      if (error instanceof ApiError) return error.message.includes(mark);
      throw error;
    }
  }
}

/** Its condition fails, which refuses the request with no call. */
function probeEntry(mark: string, model: object | undefined): object {
  return {
    ...model,
    name: "probe.testing.oncrd.dev",
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: [PROBED.plural], operations: ["CREATE"] }],
    failurePolicy: "Fail",
    namespaceSelector: {},
    objectSelector: { matchLabels: { [PROBE_LABEL]: mark } },
    matchConditions: [{ name: "fails", expression: `object.metadata.labels.${mark} == ""` }],
  };
}
