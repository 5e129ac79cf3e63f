import { apply, command, edit, serverSide } from "./kubectl.js";

const labels = { app: "web" };
const selector = { matchLabels: labels };
const web = { name: "web", image: "web:1" };
const template = (container?, pod?) => ({
  metadata: { labels },
  spec: { containers: [{ ...web, ...container }], ...pod },
});
const FULL = {
  ports: [{ name: "http", containerPort: 80 }],
  env: [{ name: "MODE", value: "fast" }],
  livenessProbe: { httpGet: { port: 80 } },
  volumeMounts: [{ name: "files", mountPath: "/files" }],
};
const FULL_POD = { serviceAccountName: "admin", volumes: [{ name: "files", emptyDir: {} }] };
const OTHER = {
  ports: [{ name: "http", containerPort: 8080 }],
  env: [{ name: "MODE", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
  livenessProbe: { tcpSocket: { port: 8080 } },
  volumeMounts: FULL.volumeMounts,
};
const OTHER_POD = { serviceAccountName: "", volumes: [{ name: "files", configMap: { name: "files" } }] };

const podOf = ({ spec }) => (spec.jobTemplate?.spec ?? spec).template;
const containerOf = (object) => podOf(object).spec.containers[0];
const workload = (spec, ...pod) => ({ spec: { selector, template: template(...pod), ...spec } });

const podEdits = {
  "set image": { run: command("set image", "web=web:2") },
  "set serviceaccount": { run: command("set serviceaccount", "guest") },
  "set env": {
    run: command("set env", "MODE=slow", "DEBUG=1"),
    adds(object) {
      containerOf(object).env = [...(containerOf(object).env ?? []), { name: "DEBUG", value: "1" }];
    },
  },
  "edit of a port, a variable, a probe and a volume": {
    run: edit((object) => {
      Object.assign(containerOf(object), OTHER);
      podOf(object).spec.volumes = OTHER_POD.volumes;
    }),
  },
};
const restart = {
  "rollout restart": {
    run: command("rollout restart"),
    adds(object, edited) {
      podOf(object).metadata.annotations = podOf(edited).metadata.annotations;
    },
  },
};
const scale = { scale: { run: command("scale", "--replicas=7") } };

const onPurpose = {
  "a count above zero stays"({ spec }, before, entry) {
    if (entry.spec.replicas === undefined && before.spec.replicas > 0) spec.replicas = before.spec.replicas;
  },
};

const claims = (storage) => [
  {
    metadata: { name: "data" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } },
  },
];
const never = { restartPolicy: "Never" };
const cronJob = (spec, container?, pod?) => ({
  spec: {
    schedule: "0 0 * * *",
    jobTemplate: { spec: { template: template(container, { ...never, ...pod }) } },
    ...spec,
  },
});

export const WORKLOADS = {
  "deployments.apps": {
    entries: {
      full: workload({ replicas: 3 }, FULL, FULL_POD),
      bare: workload(),
      other: workload({ replicas: 0, strategy: { rollingUpdate: { maxSurge: 2 } } }, OTHER, OTHER_POD),
      sameFields: workload({ replicas: 3 }, FULL, { ...FULL_POD, serviceAccountName: "" }),
      recreate: workload({ strategy: { type: "Recreate" } }),
      latest: workload({}, { image: "web:latest" }),
      selecting: workload({ selector: { matchExpressions: [{ key: "app", operator: "Exists" }] } }),
    },
    immutable: ["spec.selector"],
    onPurpose: {
      ...onPurpose,
      "the pull policy was derived from the first image"(expected, before) {
        containerOf(expected).imagePullPolicy = containerOf(before).imagePullPolicy;
      },
    },
    edits: {
      ...podEdits,
      ...restart,
      ...scale,
      apply: { run: apply(workload({ replicas: 5 }, { image: "web:3" })) },
      "server-side apply of a sidecar": {
        run: serverSide({ spec: { template: { spec: { containers: [{ name: "log", image: "log:1" }] } } } }),
        adds(object, edited) {
          podOf(object).spec.containers.push(podOf(edited).spec.containers[1]);
        },
      },
      "edit of the strategy": {
        from: "recreate",
        run: edit(({ spec }) => {
          spec.strategy = { type: "RollingUpdate" };
        }),
      },
    },
  },
  "statefulsets.apps": {
    entries: {
      full: workload({ replicas: 3 }, FULL, FULL_POD),
      bare: workload(),
      onDelete: workload({ updateStrategy: { type: "OnDelete" } }),
      partition: workload({ updateStrategy: { type: "RollingUpdate", rollingUpdate: { partition: 1 } } }),
      small: workload({ volumeClaimTemplates: claims("1Gi") }),
      large: workload({ volumeClaimTemplates: claims("2Gi") }, { image: "web:2" }),
    },
    immutable: ["spec.volumeClaimTemplates"],
    onPurpose,
    edits: { ...podEdits, ...restart, ...scale },
  },
  "daemonsets.apps": {
    entries: {
      full: workload({}, FULL, FULL_POD),
      bare: workload(),
      onDelete: workload({ updateStrategy: { type: "OnDelete" } }),
      surge: workload(
        { updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } },
        OTHER,
        OTHER_POD,
      ),
    },
    edits: { ...podEdits, ...restart },
  },
  "jobs.batch": {
    entries: {
      limited: { spec: { backoffLimit: 1, activeDeadlineSeconds: 60, template: template({}, never) } },
      bare: { spec: { template: template({}, never) } },
      suspended: { spec: { suspend: true, template: template({}, never) } },
      image: { spec: { template: template({ image: "web:2" }, never) } },
      account: { spec: { template: template({}, { ...never, serviceAccountName: "admin" }) } },
    },
    immutable: ["spec.template"],
    edits: {
      edit: {
        run: edit(({ spec }) => {
          spec.backoffLimit = 9;
          delete spec.activeDeadlineSeconds;
        }),
      },
    },
  },
  "cronjobs.batch": {
    entries: {
      full: cronJob({ concurrencyPolicy: "Forbid" }, FULL, FULL_POD),
      bare: cronJob(),
      other: cronJob({ schedule: "5 * * * *", suspend: true }, OTHER, OTHER_POD),
    },
    edits: podEdits,
  },
};
