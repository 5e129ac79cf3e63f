import { InputError } from "../../../input/validation.js";
import { ONLY_IF_ABSENT } from "../../../kube/client/conditional.js";
import type { Client } from "../../../kube/client/types.js";
import { withoutUpdatesOf } from "../../../kube/field-managers.js";
import type { ObjectMeta } from "../../../kube/objects.js";
import type { Logger } from "../../../telemetry/logger.js";
import { certificatesIn, fromBase64, type Pair, toBase64 } from "./pair.js";
import { nextStep, type Step } from "./rotation.js";
import {
  type Contents,
  hostOf,
  madeFor,
  pairIn,
  readSecret,
  type Secret,
  secretFields,
  type Usable,
} from "./secret.js";
import { bundlePatch, bundlesIn, type Service, type Target, type TargetObject } from "./targets.js";

export interface KeeperOptions {
  readonly client: Client;
  readonly log: Logger;
  readonly service: Service;
  /** In the Service's namespace. */
  readonly secretName: string;
  serve(pair: Pair): void;
}

/** When to look again if nothing changes, and what went wrong with the targets. */
export interface Outcome {
  readonly waitMs: number;
  readonly errors: readonly unknown[];
}

interface Found extends Target {
  readonly object: TargetObject;
}

/** The field manager of its writes. */
export const KEEPER = "oncrd";

const NO_PAIRS = { "tls.crt": null, "tls.key": null, "next.crt": null, "next.key": null };
const DONE = {
  issue: "made a webhook certificate",
  promote: "put the new webhook certificate to use",
  retire: "withdrew the old webhook CA",
};

/** Every replica has one. They agree because each write holds only for the version that was read. */
export class CertificateKeeper {
  readonly #options: KeeperOptions;
  readonly #nextSeen = stopwatch();
  readonly #trustSeen = stopwatch();
  /** The UIDs of targets with no part of ours, each of which is logged once. */
  readonly #leftAlone = new Set<string>();
  /** Of what this replica serves, which outlives a deleted Secret. */
  #ownCa = "";

  constructor(options: KeeperOptions) {
    this.#options = options;
  }

  /** Brings the Secret, the targets and the server one step on. */
  async pass(targets: readonly Target[]): Promise<Outcome> {
    const { client, service, secretName, serve } = this.#options;
    const errors: unknown[] = [];
    // Targets first, and none from a cache: then no replica can put back a bundle that another has replaced.
    const found: Found[] = [];
    for (const target of targets) {
      const object = await client.get(target.resource, target).catch((error) => void errors.push(error));
      if (object) found.push({ ...target, object });
    }
    const secret: Secret | undefined = await client.get("secrets", {
      namespace: service.namespace,
      name: secretName,
    });
    if (secret && madeFor(secret) !== `${service.namespace}/${service.name}`) {
      serve(this.#foreignPair(secret));
      return { waitMs: Number.POSITIVE_INFINITY, errors: [] };
    }

    const now = Date.now();
    const stored = readSecret(secret, service, now);
    const { serving, next, cas } = stored;
    const trust = (serving ?? next) && (await this.#trust(found, cas, errors));
    const trustedForMs = this.#trustSeen(errors.length === 0 ? trust : undefined);
    if (serving) {
      this.#ownCa = serving.ca;
      serve({ cert: serving.cert, key: serving.key });
    }
    const step = nextStep({
      serving: serving && { renewInMs: serving.renewAt - now, forMs: now - stored.servingSince },
      next: next && { forMs: this.#nextSeen(next.cert) ?? 0 },
      cas: cas.length,
      trustedForMs,
    });
    if (step.action === "wait") return { waitMs: step.ms, errors };
    await this.#write(secret, await this.#contentsAfter(step, stored, found, now));
    this.#options.log.info(DONE[step.action]);
    return { waitMs: 0, errors };
  }

  /** Resolves with a text that changes whenever the API server has something new to learn. */
  async #trust(found: readonly Found[], cas: readonly string[], errors: unknown[]): Promise<string> {
    const { client, service, log } = this.#options;
    const bundle = toBase64(cas.join(""));
    const marks = [bundle];
    for (const { resource, name, object } of found) {
      const patch = bundlePatch(object, service, bundle);
      const { uid = "" } = object.metadata;
      // A CRD has no conversion yet while its operator's pods are rolled out first.
      const callsAny = object.webhooks ?? object.spec?.conversion?.webhook;
      if (callsAny && bundlesIn(object, service).length === 0 && !this.#leftAlone.has(uid)) {
        this.#leftAlone.add(uid);
        log.info("leaving a caBundle alone: it is for another Service, or cert-manager sets it", {
          resource,
          name,
        });
      }
      try {
        const { metadata } = patch ? await client.patch(resource, { name }, patch) : object;
        if (patch) log.info("set a caBundle", { resource, name });
        marks.push(`${metadata.uid} ${metadata.generation}`);
        await this.#disown(resource, metadata);
      } catch (error) {
        errors.push(error);
      }
    }
    return marks.join();
  }

  /** While the `caBundle` is ours, no apply by Helm or kubectl can replace it, or remove the conversion that has it. */
  async #disown(resource: string, metadata: ObjectMeta): Promise<void> {
    const { name, resourceVersion } = metadata;
    const managedFields = withoutUpdatesOf(KEEPER, metadata);
    if (managedFields)
      await this.#options.client.patch(resource, { name }, { metadata: { resourceVersion, managedFields } });
  }

  async #contentsAfter(
    { action }: Step,
    stored: Contents<Usable>,
    found: readonly Found[],
    now: number,
  ): Promise<Contents> {
    if (action === "promote") return { ...stored, serving: stored.next, servingSince: now, next: undefined };
    if (action === "retire") return { ...stored, cas: stored.cas.filter((ca) => ca === stored.serving?.ca) };
    const { service } = this.#options;
    const next = await (await import("./make.js")).makeCertificate([hostOf(service)]);
    // Some replica may be serving under any CA that is trusted now.
    const trusted = found.flatMap(({ object }) => bundlesIn(object, service)).map(fromBase64);
    const cas = certificatesIn([...stored.cas, this.#ownCa, ...trusted, next.ca].join(""), now);
    return { ...stored, cas: cas.map(String), next };
  }

  async #write(secret: Secret | undefined, contents: Contents): Promise<void> {
    const { client, service, secretName } = this.#options;
    const { metadata, data } = secretFields(contents, service);
    const key = { namespace: service.namespace, name: secretName };
    if (secret) {
      const { resourceVersion } = secret.metadata;
      await client.patch("secrets", secret, {
        metadata: { ...metadata, resourceVersion },
        data: { ...NO_PAIRS, ...data },
      });
    } else {
      // RBAC can limit an apply that creates to one name, which it cannot do for a create.
      const whole = { metadata: { ...metadata, ...key, ...ONLY_IF_ABSENT }, data };
      await client.apply("secrets", whole);
    }
  }

  #foreignPair(secret: Secret): Pair {
    const other = madeFor(secret);
    const pair = other ? undefined : pairIn(secret, "tls");
    if (pair) return pair;
    const cause = other
      ? `was made for the Service ${other}`
      : "has no usable tls.crt and tls.key, and oncrd did not make it";
    throw new InputError(
      `the Secret "${secret.metadata.name}" ${cause}, so it is left alone. Delete it, or give --webhook-cert-secret another name.`,
    );
  }
}

/** Tells for how long it has been given the same value. */
function stopwatch(): (value: string | undefined) => number | undefined {
  let last = { value: undefined as string | undefined, since: 0 };
  return (value) => {
    if (value !== last.value) last = { value, since: performance.now() };
    return value === undefined ? undefined : performance.now() - last.since;
  };
}
