import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { defineCRD } from "../../definitions/crd/define.js";
import { defineController, defineGroup, defineTask } from "../../definitions/define.js";
import { defineWebhook } from "../../definitions/webhook.js";
import { InputError } from "../../input/validation.js";
import { resource } from "../../kube/resource.js";
import { renderRbac } from "./render.js";

const WIDGETS = "widgets.example.com";
const CRDS = "customresourcedefinitions.apiextensions.k8s.io";
const READ = "get list watch";
const ALWAYS = { events: "create patch", [CRDS]: READ };

const controller = (fields) => defineController({ name: "one", reconcile() {}, ...fields });
const task = (rbac) => defineTask({ name: "chore", rbac, run() {} });

function print(items, options = {}) {
  const { yaml, notes } = renderRbac([items].flat(), options);
  // As kubectl and Helm read it.
  const documents = parseAllDocuments(yaml, { version: "1.1" }).map((document) => document.toJS());
  return { documents, notes };
}

/** Rules as a table from `plural.group/subresource=name` to verbs. */
function table(rules) {
  const rows = rules.flatMap(
    ({ apiGroups: [group] = [], resources, resourceNames, nonResourceURLs, verbs }) =>
      (resources ?? nonResourceURLs).map((name) => [
        (group ? name.replace(/\/|$/, `.${group}$&`) : name) + (resourceNames ? `=${resourceNames}` : ""),
        verbs.join(" "),
      ]),
  );
  return Object.fromEntries(rows);
}

function roles(items, options = {}) {
  const rows = print(items, options).documents.map(({ kind, metadata: { namespace, name }, rules }) => [
    `${kind} ${namespace ? `${namespace}/` : ""}${name}`,
    table(rules),
  ]);
  return Object.fromEntries(rows);
}

describe("a definition's rights", () => {
  test.each([
    ["a built-in kind with no status is only read", { for: "secrets" }, { secrets: READ }],
    [
      "a built-in kind's status is written through its subresource alone",
      { for: "deployments.apps" },
      { "deployments.apps": READ, "deployments.apps/status": "patch" },
    ],
    [
      "a custom kind's status is written with or without a subresource",
      { requiresCRD: WIDGETS },
      { [WIDGETS]: `${READ} patch`, [`${WIDGETS}/status`]: "patch" },
    ],
    [
      "a finalizer adds patch",
      { for: "secrets", finalizer: "example.com/clean", finalize() {} },
      { secrets: `${READ} patch` },
    ],
    [
      "an owned kind is written, and may block its owner's deletion",
      { for: "secrets", owns: [WIDGETS] },
      { secrets: READ, "secrets/finalizers": "update", [WIDGETS]: `${READ} create update patch delete` },
    ],
    [
      "a watched kind is only read",
      { for: "secrets", watches: [{ resource: WIDGETS }] },
      { secrets: READ, [WIDGETS]: READ },
    ],
    [
      "a watch of one name is granted for that name",
      {
        for: "configmaps",
        watches: [{ resource: resource("secrets", { fieldSelector: "metadata.name=key" }) }],
      },
      { configmaps: READ, "secrets=key": READ },
    ],
    [
      "a watch of all names but one is not",
      {
        for: "configmaps",
        watches: [{ resource: resource("secrets", { fieldSelector: "metadata.name!=key" }) }],
      },
      { configmaps: READ, secrets: READ },
    ],
    [
      "a kind that is only required needs nothing",
      { requiresCRD: WIDGETS, for: "secrets" },
      { secrets: READ },
    ],
    [
      "every choice of anyOf is covered",
      { requiresCRD: { anyOf: ["secrets", "configmaps"] } },
      { secrets: READ, configmaps: READ },
    ],
    [
      "its own rules are merged in",
      { for: "secrets", rbac: [{ apiGroups: [""], resources: ["secrets", "pods"], verbs: ["delete"] }] },
      { secrets: `${READ} delete`, pods: "delete" },
    ],
  ])("%s", (_, fields, expected) => {
    expect(roles(controller(fields))).toEqual({ "ClusterRole oncrd": { ...ALWAYS, ...expected } });
    expect(print(controller(fields)).notes).toEqual([]);
  });

  test("a task gets what it declares", () => {
    const chore = task([{ nonResourceURLs: ["/metrics"], verbs: ["get"] }]);
    expect(roles(chore)).toEqual({ "ClusterRole oncrd": { ...ALWAYS, "/metrics": "get" } });
  });

  test("a condition that may observe something undeclared gets a note", () => {
    const fields = { for: "secrets", when: () => [true] };
    expect(print(controller(fields)).notes).toEqual([expect.stringMatching(/^one: if "when" calls observe/)]);
    const rbac = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"] }];
    expect(print(controller({ ...fields, rbac })).notes).toEqual([]);
  });
});

describe("wildcards", () => {
  test("each in one group is granted that group, and says so", () => {
    const each = controller({ requiresCRD: { each: { group: "example.com" } } });
    expect(roles(each)).toEqual({ "ClusterRole oncrd": { ...ALWAYS, "*.example.com": `${READ} patch` } });
    expect(print(each).notes).toEqual(['one: "each" needs a wildcard, for every resource in example.com.']);
  });

  test.each([
    [{ group: "*.example.com" }, "RBAC cannot match *.example.com"],
    [{ labels: { team: "a" } }, "RBAC cannot choose among CRDs"],
  ])("each of %o is not granted every group, and the error says what to write", (match, cause) => {
    const each = controller({ requiresCRD: { each: match } });
    expect(() => print(each)).toThrow(cause);
    expect(() => print(each)).toThrow('in its "rbac": [{ apiGroups: ["a.example.com"], resources: ["*"]');
  });

  const listing = (group, resource = "*") => [
    { apiGroups: [group], resources: [resource], verbs: ["list", "watch"] },
  ];

  test.each([
    [listing("a.example.com"), "*.a.example.com"],
    [listing("a.example.com", "widgets"), "widgets.a.example.com"],
    [listing("*"), "*.*"],
  ])("it may only list and watch what its rbac names: %j", (rbac, granted) => {
    const each = controller({ requiresCRD: { each: {} }, rbac });
    expect(roles(each)).toEqual({ "ClusterRole oncrd": { ...ALWAYS, [granted]: "list watch" } });
  });

  test("a finalizer adds what it needs in those groups", () => {
    const rbac = listing("a.example.com");
    const each = controller({
      requiresCRD: { each: {} },
      rbac,
      finalizer: "example.com/clean",
      finalize() {},
    });
    expect(roles(each)["ClusterRole oncrd"]).toEqual({ ...ALWAYS, "*.a.example.com": `${READ} patch` });
  });

  test("cluster-scoped CRDs of those groups go in a ClusterRole", () => {
    const each = controller({ requiresCRD: { each: { scope: "Cluster" } }, rbac: listing("a.example.com") });
    expect(roles(each, { namespace: ["a"] })["ClusterRole oncrd"]).toEqual({
      "*.a.example.com": "list watch",
    });
  });

  test("one that the user wrote is pointed out", () => {
    const chore = task([{ apiGroups: [""], resources: ["pods"], verbs: ["*"] }]);
    expect(print(chore).notes).toEqual(['chore: its own "rbac" has a wildcard.']);
  });
});

describe("--namespace", () => {
  test.each([
    ["evictionrequests.lifecycle.k8s.io", "Role a/oncrd"],
    ["podgroups.scheduling.k8s.io", "Role a/oncrd"],
    ["resourcepoolstatusrequests.resource.k8s.io", "ClusterRole oncrd"],
  ])("%s, which is newer than the tested servers, is granted as a built-in kind in a %s", (name, role) => {
    const { events, ...rights } = roles(controller({ for: name }), { namespace: ["a"] })[role];
    expect(rights).toEqual({ [name]: READ, [`${name}/status`]: "patch" });
  });

  test("gives a Role in each namespace and no ClusterRole", () => {
    const rights = { events: "create patch", secrets: READ };
    expect(roles(controller({ for: "secrets" }), { namespace: ["a", "b", "a"], name: "mine" })).toEqual({
      "Role a/mine": rights,
      "Role b/mine": rights,
    });
  });

  test("puts what a Role cannot grant in a ClusterRole, and names it", () => {
    const item = controller({
      requiresCRD: resource(WIDGETS, { scope: "Cluster" }),
      watches: [{ resource: "nodes" }, { resource: "gadgets.example.com" }],
      rbac: [{ apiGroups: [""], resources: ["namespaces", "pods"], verbs: ["get"] }],
    });
    expect(roles(item, { namespace: ["a"] })).toEqual({
      "ClusterRole oncrd": {
        namespaces: "get",
        nodes: READ,
        [WIDGETS]: `${READ} patch`,
        [`${WIDGETS}/status`]: "patch",
      },
      "Role a/oncrd": { events: "create patch", pods: "get", "gadgets.example.com": READ },
    });
    expect(print(item, { namespace: ["a"] }).notes).toEqual([
      expect.stringMatching(/ClusterRole: namespaces, nodes, widgets.example.com$/),
      expect.stringMatching(/taken to be namespaced.*: gadgets.example.com$/),
    ]);
  });

  test("keeps the CRDs for an each that reads their labels", () => {
    const each = controller({ requiresCRD: { each: { group: "example.com", labels: "team=a" } } });
    expect(roles(each, { namespace: ["a"] })["ClusterRole oncrd"]).toEqual({ [CRDS]: READ });
  });

  test.each(["no", "on", "y", "0644", "1e3", "null"])("keeps the namespace %s a string", (name) => {
    const [role] = print(controller({ for: "secrets" }), { namespace: [name] }).documents;
    expect(role.metadata.namespace).toBe(name);
  });
});

describe("--leader-elect", () => {
  const LEASES = "leases.coordination.k8s.io";

  test("adds a Role for that one Lease", () => {
    const options = { leaderElect: true, leaderElectionId: "lock", leaderElectionNamespace: "ops" };
    expect(roles(task([]), options)).toEqual({
      "ClusterRole oncrd": ALWAYS,
      "Role ops/oncrd-leader-election": { [LEASES]: "create", [`${LEASES}=lock`]: `${READ} update` },
    });
  });

  test("without an id grants every Lease, and says so", () => {
    expect(roles(task([]), { leaderElect: true })["Role oncrd-leader-election"]).toEqual({
      [LEASES]: `${READ} create update`,
    });
    expect(print(task([]), { leaderElect: true }).notes).toEqual([expect.stringContaining("every Lease")]);
  });
});

describe("member clusters", () => {
  const items = [
    controller({ for: "pods", clusters: "members" }),
    controller({ name: "two", for: "configmaps" }),
  ];
  const options = { memberSecretSelector: "member=true", leaderElect: true, leaderElectionId: "lock" };

  test("the host gets a Role for the Secrets, and nothing for what runs in the members", () => {
    expect(roles(items, options)).toMatchObject({ "Role oncrd-member-secrets": { secrets: "list watch" } });
    expect(roles(items, options)["ClusterRole oncrd"]).toEqual({ ...ALWAYS, configmaps: READ });
    expect(print(items, options).notes).toEqual([expect.stringMatching(/^one: .*--members/)]);
  });

  test("a member gets only what runs there", () => {
    expect(roles(items, { ...options, members: true })).toEqual({
      "ClusterRole oncrd": { ...ALWAYS, pods: READ, "pods/status": "patch" },
    });
  });
});

test("--disable leaves out a controller, or a group with its controllers", () => {
  const controllers = [controller({ for: "secrets" }), controller({ name: "two", for: "configmaps" })];
  const group = defineGroup({ name: "both", requiresCRD: WIDGETS, controllers });
  const granted = (...disable) => roles(group, { disable })["ClusterRole oncrd"];
  expect(granted()).toEqual({ ...ALWAYS, secrets: READ, configmaps: READ });
  expect(granted("one")).toEqual({ ...ALWAYS, configmaps: READ });
  expect(granted("both")).toEqual(ALWAYS);
});

test("--rules gives the values that make the chart grant the same", () => {
  const item = controller({ for: "nodes" });
  const [{ rules }] = print(item).documents;
  expect(print(item, { rules: true }).documents).toEqual([{ rbac: { rules } }]);

  const options = {
    namespace: ["a"],
    leaderElect: true,
    leaderElectionId: "lock",
    memberSecretSelector: "a=b",
  };
  const [clusterRole, role] = print(item, options).documents;
  expect(print(item, { ...options, rules: true }).documents).toEqual([
    {
      namespaces: ["a"],
      leaderElection: { enabled: true, id: "lock" },
      members: { secretSelector: "a=b" },
      rbac: { rules: role.rules, clusterRules: clusterRole.rules },
    },
  ]);
});

test.each([
  [[], { disable: ["chor"] }, '--disable: nothing is called "chor". Did you mean "chore"?'],
  [[], { name: "a/b" }, "--name must be a name such as"],
  [[], { members: true }, 'no controller has clusters: "members"'],
  [
    [{ resources: ["pods"], verbs: ["get"] }],
    {},
    'task "chore": rbac[0] needs both "apiGroups" and "resources"',
  ],
  [[{ apiGroups: [""], resources: ["pods"], verbs: [] }], {}, 'task "chore": rbac[0] has no verbs'],
])("the rules %j with %j are refused", (rules, options, message) => {
  expect(() => print(task(rules), options)).toThrow(InputError);
  expect(() => print(task(rules), options)).toThrow(message);
});

describe("webhooks", () => {
  const rbac = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get"] }];
  const validating = defineWebhook({ name: "check", for: WIDGETS, validate() {}, rbac });
  const certificate = { webhookCertSecret: "cert", webhookService: "shop/hooks" };
  const VALIDATING = "validatingwebhookconfigurations.admissionregistration.k8s.io=hooks.shop";
  const MUTATING = VALIDATING.replace("validating", "mutating");
  const KEEP = `${READ} patch`;

  test("a webhook needs only what it declares", () => {
    expect(roles(validating)).toEqual({ "ClusterRole oncrd": { ...ALWAYS, configmaps: "get" } });
    expect(roles(validating, { disable: ["check"] })).toEqual({ "ClusterRole oncrd": ALWAYS });
  });

  test("every right for the certificate is limited by name", () => {
    const spec = { type: "object" };
    const versions = { v1: { spec, up: (each) => each, down: (each) => each }, v2: { spec } };
    const Ropes = defineCRD({ group: "example.com", kind: "Rope", storage: "v2", versions });
    const bundlesOf = (items) => roles(items, certificate)["ClusterRole oncrd-webhook-certificate"];
    expect(roles(validating, certificate)["Role shop/oncrd-webhook-certificate"]).toEqual({
      "secrets=cert": `${READ} create patch`,
    });
    expect(bundlesOf(validating)).toEqual({ [VALIDATING]: KEEP });
    expect(bundlesOf(controller({ for: Ropes }))).toEqual({ [`${CRDS}=ropes.example.com`]: KEEP });
    expect(bundlesOf(defineWebhook({ path: "/a", admit() {} }))).toEqual({
      [VALIDATING]: KEEP,
      [MUTATING]: KEEP,
    });
    expect(Object.keys(roles(controller({ for: WIDGETS }), certificate))).toEqual(["ClusterRole oncrd"]);
  });

  test("the names cannot be guessed", () => {
    expect(() => roles(validating, { webhookCertSecret: "cert" })).toThrow(
      "--webhook-service NAMESPACE/NAME",
    );
  });
});

describe("with a sharded controller", () => {
  const LEASES = "leases.coordination.k8s.io";
  const sharded = (fields) => controller({ for: "secrets", sharded: true, ...fields });
  const elect = { leaderElect: true, leaderElectionId: "lock" };
  const onLeases = (items, options) => roles(items, { ...elect, ...options })["Role oncrd-leader-election"];

  test.each([
    ["alone", sharded()],
    ["by namespace", sharded({ sharded: { by: "namespace" } })],
    ["in a group", defineGroup({ name: "all", controllers: [sharded()] })],
    ["in member clusters", sharded({ clusters: "members" })],
  ])("%s, every Lease is granted, and a note says why", (_, item) => {
    expect(onLeases(item)).toEqual({ [LEASES]: `${READ} create update delete` });
    expect(print(item, elect).notes).toContainEqual(expect.stringContaining("a controller is sharded"));
  });

  test("that is disabled, or with no election, no right is added", () => {
    const plain = controller({ for: "secrets" });
    expect(print(sharded(), { ...elect, disable: ["one"] })).toEqual(
      print(plain, { ...elect, disable: ["one"] }),
    );
    expect(print(sharded())).toEqual(print(plain));
  });

  test("the chart's values ask for the Leases, as the chart elects by default", () => {
    expect(print(sharded(), { rules: true }).documents[0].rbac.replicaLeases).toBe(true);
    expect(print(sharded({ sharded: false }), { rules: true }).documents[0].rbac).not.toHaveProperty(
      "replicaLeases",
    );
  });
});
