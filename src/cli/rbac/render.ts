import type { PolicyRule } from "../../definitions/types.js";
import { must } from "../../input/validation.js";
import { isDnsName } from "../../kube/resource.js";
import type { Item } from "../../manager/items.js";
import { type ManagerOptions, parseService } from "../../manager/options.js";
import { servesWebhooks } from "../../manager/webhooks/needed.js";
import { targetsOf } from "../../manager/webhooks/targets.js";
import { UsageError } from "../flags.js";
import { toYaml } from "../to-yaml.js";
import {
  bundleRights,
  certificateRights,
  EVENTS,
  leaseRights,
  MEMBER_SECRETS,
  REPLICA_LEASES,
} from "./needs.js";
import { type Plan, type PlanOptions, planRules } from "./plan.js";
import { rulesFor } from "./rules.js";

export interface RbacOptions extends PlanOptions, Omit<ManagerOptions, keyof PlanOptions> {
  /** Print values for the chart instead of roles. */
  readonly rules?: boolean | undefined;
  /** The name of the roles. Default: `oncrd`. */
  readonly name?: string | undefined;
}

const DEFAULT_NAME = "oncrd";
const checkName = must('a name such as "my-operator"', (value) => isDnsName(String(value)));

/** The roles or chart values for these items, and what their reader should know. */
export function renderRbac(items: readonly Item[], given: RbacOptions): { yaml: string; notes: string[] } {
  checkName(given.name ?? DEFAULT_NAME, "--name");
  // The Lease and the member Secrets are in the host.
  const options = given.members ? { ...given, leaderElect: false, memberSecretSelector: undefined } : given;
  const plan = planRules(items, options);
  const notes = [...plan.notes];
  if (options.leaderElect && !options.rules) {
    const granted = "every Lease in the namespace is granted";
    if (plan.sharded)
      notes.push(`${granted}, as a controller is sharded and each replica has a Lease with a random name.`);
    else if (!options.leaderElectionId)
      notes.push(`${granted}. Give --leader-election-id to grant only yours.`);
  }
  const documents = options.rules
    ? [chartValues(plan, options)]
    : [...roles(plan, options), ...certificateRoles(items, options)];
  if (documents.length === 0) notes.push("no rights are needed.");
  return { yaml: documents.map(toYaml).join("---\n"), notes };
}

function roles({ rules, clusterRules, sharded }: Plan, options: RbacOptions): object[] {
  const {
    name = DEFAULT_NAME,
    namespace: namespaces = [],
    leaderElectionId,
    leaderElectionNamespace,
  } = options;
  const everywhere = namespaces.length === 0;
  const onLeases = sharded ? [REPLICA_LEASES] : leaseRights(leaderElectionId);
  // The Lease is in the pod's namespace by default, which is where the pod's own Events go.
  const forLease = rulesFor([...onLeases, ...(everywhere ? [] : [EVENTS])]);
  return [
    ...role("ClusterRole", { name }, everywhere ? rules : clusterRules),
    ...[...new Set(namespaces)].flatMap((namespace) => role("Role", { name, namespace }, rules)),
    ...(options.leaderElect
      ? role("Role", { name: `${name}-leader-election`, namespace: leaderElectionNamespace }, forLease)
      : []),
    ...(options.memberSecretSelector
      ? [undefined, ...secretNamespaces(options)].flatMap((namespace) =>
          role("Role", { name: `${name}-member-secrets`, namespace }, rulesFor([MEMBER_SECRETS])),
        )
      : []),
  ];
}

function certificateRoles(items: readonly Item[], options: RbacOptions): object[] {
  const { name = DEFAULT_NAME, webhookCertSecret, webhookService, members } = options;
  if (members || (!webhookCertSecret && !webhookService)) return [];
  if (!webhookCertSecret || !webhookService)
    throw new UsageError(
      "--webhook-cert-secret and --webhook-service NAMESPACE/NAME go together: the rights name both",
    );
  if (!servesWebhooks(items)) return [];
  const service = parseService(webhookService);
  const metadata = { name: `${name}-webhook-certificate` };
  return [
    ...role(
      "Role",
      { ...metadata, namespace: service.namespace },
      rulesFor(certificateRights(webhookCertSecret)),
    ),
    ...role("ClusterRole", metadata, rulesFor(bundleRights(targetsOf(items, service)))),
  ];
}

function secretNamespaces({ memberSecretNamespace = [] }: RbacOptions): string[] {
  return [...new Set([memberSecretNamespace].flat())];
}

function role(kind: string, metadata: object, rules: readonly PolicyRule[]): object[] {
  return rules.length > 0 ? [{ apiVersion: "rbac.authorization.k8s.io/v1", kind, metadata, rules }] : [];
}

/** The chart grants the Lease, the member Secrets and the webhook certificate itself, given the values that turn them on. */
function chartValues({ rules, clusterRules, sharded }: Plan, options: RbacOptions): object {
  const { namespace = [], leaderElect, leaderElectionId, memberSecretSelector } = options;
  const further = secretNamespaces(options);
  return {
    ...(namespace.length > 0 && { namespaces: [...new Set(namespace)] }),
    ...(leaderElect && { leaderElection: { enabled: true, id: leaderElectionId } }),
    ...(memberSecretSelector && {
      members: {
        secretSelector: memberSecretSelector,
        ...(further.length > 0 && { secretNamespaces: further }),
      },
    }),
    // Also without --leader-elect, which the chart has by default.
    rbac: {
      ...(sharded && { replicaLeases: true }),
      rules,
      ...(clusterRules.length > 0 && { clusterRules }),
    },
  };
}
