import { apply, command, edit, serverSide } from "./kubectl.js";

const selector = { app: "web" };
const http = { name: "http", port: 80 };
const service = (spec?) => ({ spec: { selector, ports: [http], ...spec } });
const backend = (port) => ({ service: { name: "web", port } });
const rules = (port) => [
  { host: "a.test", http: { paths: [{ path: "/", pathType: "Prefix", backend: backend(port) }] } },
];
const claim = (storage, spec?) => ({
  accessModes: ["ReadWriteOnce"],
  resources: { requests: { storage } },
  ...spec,
});
const rule = (...verbs) => ({ apiGroups: [""], resources: ["pods"], verbs });
const binding = (name, ...users) => ({
  roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
  ...(users.length > 0 && { subjects: users.map((name) => ({ kind: "User", name })) }),
});
const scaler = (spec?) => ({
  spec: {
    scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
    maxReplicas: 5,
    ...spec,
  },
});
const memory = {
  type: "Resource",
  resource: { name: "memory", target: { type: "Utilization", averageUtilization: 50 } },
};
const budget = (spec) => ({ spec: { selector: { matchLabels: selector }, ...spec } });
const setting = (path, fields) => edit((object) => Object.assign(path ? object[path] : object, fields));

export const OTHERS = {
  services: {
    entries: {
      plain: service(),
      moved: service({ ports: [{ name: "http", port: 81, targetPort: "web" }] }),
      dns: service({
        ports: [
          { name: "udp", port: 53, protocol: "UDP" },
          { name: "tcp", port: 53 },
        ],
      }),
      sticky: service({ sessionAffinity: "ClientIP" }),
      nodePort: service({ type: "NodePort" }),
      balanced: service({ type: "LoadBalancer", externalTrafficPolicy: "Local" }),
      headless: service({ clusterIP: "None" }),
      external: { spec: { type: "ExternalName", externalName: "a.test" } },
    },
    // An ExternalName has no address, so it can become either sort.
    refused: ({ spec: a }, { spec: b }) =>
      a.clusterIP && b.clusterIP && a.clusterIP !== b.clusterIP ? ["spec.clusterIP"] : [],
    edits: {
      "edit of a port": { run: setting("spec", { ports: [{ ...http, port: 8080 }] }) },
      "edit of a protocol": { run: setting("spec", { ports: [{ ...http, protocol: "UDP" }] }) },
      "edit of a port that has a node port": {
        from: "nodePort",
        run: edit(({ spec }) => {
          spec.ports[0].port = 8080;
        }),
      },
      "edit of the type": { from: "nodePort", run: setting("spec", { type: "LoadBalancer" }) },
      "set selector": { run: command("set selector", "app=other") },
      "apply of a selector and a new field": {
        run: apply(service({ selector: { tier: "a" }, publishNotReadyAddresses: true })),
        adds({ spec }) {
          spec.publishNotReadyAddresses = true;
        },
      },
    },
  },
  configmaps: {
    entries: {
      two: { data: { a: "1", b: "2" } },
      one: { data: { a: "" } },
      none: {},
      binary: { binaryData: { a: "AAEC" } },
    },
    edits: {
      "edit that makes a key binary": { run: setting("", { data: { b: "2" }, binaryData: { a: "AAEC" } }) },
      apply: {
        run: apply({ data: { a: "9", c: "3" } }),
        adds(object) {
          object.data = { ...object.data, c: "3" };
        },
      },
    },
  },
  secrets: {
    entries: {
      two: { stringData: { a: "1", b: "2" } },
      one: { data: { a: btoa("3") } },
      typed: { type: "kubernetes.io/basic-auth", stringData: { username: "me" } },
    },
    immutable: ["type"],
    edits: {
      edit: { run: setting("", { data: { a: btoa("9") } }) },
      "server-side apply of stringData": {
        run: serverSide({ stringData: { c: "3" } }),
        adds({ data }) {
          data.c = btoa("3");
        },
      },
    },
  },
  "ingresses.networking.k8s.io": {
    entries: {
      rules: {
        spec: {
          ingressClassName: "a",
          rules: rules({ number: 80 }),
          defaultBackend: backend({ number: 80 }),
        },
      },
      named: { spec: { defaultBackend: backend({ name: "http" }) } },
      secure: { spec: { rules: rules({ name: "http" }), tls: [{ hosts: ["a.test"] }] } },
    },
    edits: {
      edit: {
        run: setting("spec", {
          rules: rules({ number: 81 }),
          defaultBackend: { resource: { kind: "Bucket", name: "a" } },
        }),
      },
    },
  },
  persistentvolumeclaims: {
    entries: {
      labelled: { metadata: { labels: selector }, spec: claim("1Gi") },
      bare: { spec: claim("1Gi") },
      explicit: { spec: claim("1Gi", { volumeMode: "Filesystem" }) },
      block: { spec: claim("1Gi", { volumeMode: "Block" }) },
      // Only a bound claim can grow.
      large: { spec: claim("2Gi") },
    },
    immutable: ["spec.volumeMode", "spec.resources"],
    edits: {
      "edit that binds it": {
        run: setting("spec", { volumeName: "disk" }),
        adds({ spec }) {
          spec.volumeName = "disk";
        },
      },
    },
  },
  serviceaccounts: {
    entries: {
      full: { automountServiceAccountToken: false, imagePullSecrets: [{ name: "a" }] },
      bare: {},
      secrets: { secrets: [{ name: "a" }] },
    },
    edits: {
      edit: { run: setting("", { automountServiceAccountToken: true, imagePullSecrets: [{ name: "b" }] }) },
    },
  },
  "roles.rbac.authorization.k8s.io": {
    entries: { two: { rules: [rule("get"), rule("list")] }, one: { rules: [rule("watch")] }, none: {} },
    edits: { apply: { run: apply({ rules: [rule("*")] }) } },
  },
  "rolebindings.rbac.authorization.k8s.io": {
    entries: {
      two: binding("a", "me", "you"),
      one: binding("a", "me"),
      none: binding("a"),
      other: binding("b", "me"),
    },
    immutable: ["roleRef"],
    edits: { "set subject": { run: command("set subject", "--user=them") } },
  },
  "horizontalpodautoscalers.autoscaling": {
    entries: {
      memory: scaler({ minReplicas: 2, metrics: [memory] }),
      bare: scaler(),
      slow: scaler({ behavior: { scaleDown: { stabilizationWindowSeconds: 600 } } }),
    },
    edits: { edit: { run: setting("spec", { minReplicas: 7, maxReplicas: 9 }) } },
  },
  "poddisruptionbudgets.policy": {
    entries: {
      least: budget({ minAvailable: 1 }),
      most: budget({ maxUnavailable: "10%" }),
      all: budget({ selector: {} }),
    },
    edits: { edit: { run: setting("spec", { minAvailable: undefined, maxUnavailable: 2 }) } },
  },
  "networkpolicies.networking.k8s.io": {
    entries: {
      open: { spec: { podSelector: { matchLabels: selector }, ingress: [{ ports: [{ port: 80 }] }] } },
      closed: { spec: { podSelector: {} } },
      egress: { spec: { podSelector: {}, egress: [{}] } },
      typed: { spec: { podSelector: {}, policyTypes: ["Egress"] } },
    },
    onPurpose: {
      "the types were derived from the first rules"({ spec }, before, entry, last) {
        if (!entry.spec.policyTypes && !last.spec.policyTypes) spec.policyTypes = before.spec.policyTypes;
      },
    },
    edits: { edit: { run: setting("spec", { podSelector: {}, ingress: [{}] }) } },
  },
};

const text = { type: "string" };
const object = (properties, more?) => ({ type: "object", properties, ...more });
const validating = (rule, message) => ({ "x-kubernetes-validations": [{ rule, message }] });

export const CUSTOM = {
  schema: object({
    spec: object(
      {
        region: { ...text, default: "north", ...validating("self == oldSelf", "is immutable") },
        disk: object({ size: { ...text, default: "1Gi" }, class: text }),
        bucket: text,
        note: text,
        ports: {
          type: "array",
          items: object(
            { port: { type: "integer" }, protocol: { ...text, default: "TCP" }, name: text },
            { required: ["port"] },
          ),
          "x-kubernetes-list-type": "map",
          "x-kubernetes-list-map-keys": ["port", "protocol"],
        },
        tags: { type: "array", items: text, "x-kubernetes-list-type": "set" },
      },
      validating("!(has(self.disk) && has(self.bucket))", "takes a disk or a bucket"),
    ),
  }),
  entries: {
    disk: { spec: { disk: { class: "fast" }, ports: [http], tags: ["a", "b"] } },
    bucket: { spec: { bucket: "a", tags: ["b"] } },
    bare: { spec: { region: "north" } },
    south: { spec: { region: "south" } },
  },
  immutable: ["spec.region"],
  edits: {
    edit: {
      run: setting("spec", { disk: undefined, bucket: "b", note: "mine", tags: ["a", "b", "c"] }),
      adds({ spec }) {
        Object.assign(spec, { note: "mine", tags: [...(spec.tags ?? []), "c"] });
      },
    },
  },
};
