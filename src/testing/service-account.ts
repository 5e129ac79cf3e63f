import type { PolicyRule } from "../definitions/types.js";
import type { Request } from "./connection.js";
import type { Manifest } from "./manifests.js";
import { Objects } from "./objects.js";
import { waitFor } from "./wait-for.js";

const RBAC = "rbac.authorization.k8s.io";

export interface Rights {
  readonly rules: readonly PolicyRule[];
  /** Grants the rules in this namespace alone, and creates it if need be. Default: everywhere. */
  readonly namespace?: string | undefined;
  /** The name of the ServiceAccount, its role and their binding. Default: a new one. */
  readonly name?: string | undefined;
}

/** A ServiceAccount, a role and their binding. */
export function accountManifests(name: string, { rules, namespace }: Rights): Manifest[] {
  const account = { name, namespace: namespace ?? "default" };
  const kind = namespace ? "Role" : "ClusterRole";
  const role = { apiVersion: `${RBAC}/v1`, metadata: { name, namespace } };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: account },
    { ...role, kind, rules },
    {
      ...role,
      kind: `${kind}Binding`,
      roleRef: { apiGroup: RBAC, kind, name },
      subjects: [{ kind: "ServiceAccount", ...account }],
    },
  ];
}

/** Creates the account, waits until the authorizer knows its rules, and returns a token. */
export async function createAccount(request: Request, name: string, rights: Rights): Promise<string> {
  const home = rights.namespace ?? "default";
  const objects = new Objects(request);
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: home } };
  if (!(await objects.get(namespace))) await objects.apply(namespace);
  for (const manifest of accountManifests(name, rights)) await objects.apply(manifest);

  for (const rule of rights.rules) {
    const spec = { user: `system:serviceaccount:${home}:${name}`, ...requestUnder(rule, rights.namespace) };
    const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    await waitFor(
      async () => (await request<{ status: { allowed: boolean } }>("POST", path, { spec })).status.allowed,
      {
        description: `the rule ${JSON.stringify(rule)} to be in force`,
      },
    );
  }

  const path = `/api/v1/namespaces/${home}/serviceaccounts/${encodeURIComponent(name)}/token`;
  const body = { spec: { expirationSeconds: 86_400 } };
  return (await request<{ status: { token: string } }>("POST", path, body)).status.token;
}

/** One request that the rule allows. */
function requestUnder(rule: PolicyRule, namespace: string | undefined): object {
  const [verb] = rule.verbs;
  const [path] = rule.nonResourceURLs ?? [];
  if (path) return { nonResourceAttributes: { verb, path } };
  const [resource, subresource] = rule.resources?.[0]?.split("/") ?? [];
  const [group, name] = [rule.apiGroups?.[0], rule.resourceNames?.[0]];
  return { resourceAttributes: { verb, group, resource, subresource, name, namespace } };
}
