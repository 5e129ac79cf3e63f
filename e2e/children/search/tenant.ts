import { CONTROLLER } from "./oracle.js";

/** A step may be about something that is not there, or is there already. */
function unlessInapplicable(error) {
  if (![403, 404, 405, 409].includes(error.code)) throw error;
}

export const ROUTES = "routes.search.example.com";
const KINDS = {
  owner: { apiVersion: "v1", kind: "Secret" },
  map: { apiVersion: "v1", kind: "ConfigMap" },
  route: { apiVersion: "search.example.com/v1", kind: "Route" },
};

export function pathOf(kind, namespace?, name?) {
  const root = `${kind === "route" ? "/apis" : "/api"}/${KINDS[kind].apiVersion}`;
  const plural = `${KINDS[kind].kind.toLowerCase()}s`;
  return [root, namespace && `namespaces/${namespace}`, plural, name].filter(Boolean).join("/");
}

export function apply(request, kind, object) {
  const path = `${pathOf(kind, object.metadata.namespace, object.metadata.name)}?fieldManager=test`;
  return request("PATCH", path, { ...KINDS[kind], ...object }, "application/apply-patch+yaml");
}

/** What people and other controllers do in one namespace. */
export class Tenant {
  /** The UIDs of the children that a step has deleted. */
  deleted = new Set();
  #request;
  #serial = 0;
  #values = new Map();

  constructor({ request }, namespace) {
    this.#request = request;
    this.namespace = namespace;
  }

  async open() {
    await this.#request("POST", "/api/v1/namespaces", { metadata: { name: this.namespace } });
    this.stranger = await this.#send("POST", "owner", undefined, { metadata: { name: "stranger" } });
  }

  take(step) {
    return this[step.type](step).catch(unlessInapplicable);
  }

  /** It also makes the owner, if that has gone. */
  async edit({ owner, list }) {
    const serial = ++this.#serial;
    const valued = ({ fresh, ...entry }) => {
      const key = `${owner} ${entry.kind} ${entry.name}`;
      if (fresh || !this.#values.has(key)) this.#values.set(key, `${owner}/${serial}`);
      return { ...entry, value: this.#values.get(key) };
    };
    const groups = list.map(({ wave, entries }) => ({ wave, entries: entries.map(valued) }));
    const metadata = { name: owner, namespace: this.namespace, labels: { [CONTROLLER]: "owner" } };
    const data = { list: btoa(JSON.stringify(groups)), serial: btoa(serial) };
    await apply(this.#request, "owner", { metadata, data });
  }

  drift({ kind, name, value }) {
    return this.#send("PATCH", kind, name, { data: { value } });
  }

  gate({ kind, name, open }) {
    return this.#send("PATCH", kind, name, { metadata: { labels: { gate: open ? "open" : null } } });
  }

  async delete({ kind, name }) {
    const { uid } = (await this.#send("GET", kind, name)).metadata;
    await this.#send("DELETE", kind, name, { preconditions: { uid } });
    this.deleted.add(uid);
  }

  intrude({ name, of }) {
    const ownerReferences = of === "stranger" ? [referenceTo(this.stranger)] : undefined;
    return this.#send("POST", "map", undefined, { metadata: { name, ownerReferences } });
  }

  /** An object of the owner's that no list has made: a child's copy with all its marks, if there is one to copy. */
  async forge({ owner, name }) {
    const ownerReferences = [referenceTo(await this.#send("GET", "owner", owner))];
    const original = await this.#send("GET", "map", name).catch(unlessInapplicable);
    const { labels, annotations } = original?.metadata ?? {};
    const metadata = { name: `${name}-copy`, labels, annotations, ownerReferences };
    await this.#send("POST", "map", undefined, { metadata });
  }

  deleteOwner({ owner, policy }) {
    return this.#send("DELETE", "owner", owner, { propagationPolicy: policy });
  }

  #send(method, kind, name, body?) {
    return this.#request(method, pathOf(kind, this.namespace, name), body);
  }
}

function referenceTo({ metadata: { name, uid } }) {
  return { apiVersion: "v1", kind: "Secret", name, uid, controller: true };
}
