import { type DeepReadonly, defineCRD, type KubeObject } from "oncrd";
import { Secrets } from "oncrd/kinds";
import { z } from "zod";

export const GROUP = "postgres.example.com";
export const isPaused = ({ metadata }: DeepReadonly<KubeObject>): boolean =>
  metadata.annotations?.[`${GROUP}/paused`] === "true";

/** Without the label, whoever may write a Server could have any Secret of its namespace sent to any host. */
export const AdminSecrets = { ...Secrets, labelSelector: `${GROUP}/admin=true` };

const rules = (...list: { rule: string; message: string }[]) => ({ "x-kubernetes-validations": list });
const immutable = { rule: "self == oldSelf", message: "it cannot be changed" };
// PostgreSQL cuts a longer name short, and it could then be the name of something else.
const fits = { rule: "size(bytes(self)) <= 63", message: "PostgreSQL allows at most 63 bytes" };

const reference = z.string().min(1).max(253);
const managed = {
  server: reference.meta(rules(immutable)),
  name: z
    .string()
    .min(1)
    .max(63)
    .regex(/^[^\0]*$/)
    .meta(rules(immutable, fits)),
  deletionPolicy: z.enum(["Retain", "Delete"]).default("Retain"),
};
const server = z.object({
  host: z.string().regex(/^[\w.:-]+$/),
  port: z.int().min(1).max(65535).default(5432),
  tls: z.boolean().default(true),
  adminSecret: reference,
  checkEverySeconds: z.int().min(1).max(86_400).default(60),
  exporter: z.object({ podLabels: z.record(z.string(), z.string()), port: z.string() }).optional(),
});
const role = z.object({
  ...managed,
  connectionLimit: z.int32().min(-1).default(-1),
  rotateAfterDays: z.int().min(1).optional(),
});
const database = z.object({ ...managed, owner: reference });

const common = { group: GROUP, categories: ["postgres"] };
const columns = [
  { name: "Ready", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  { name: "Reason", jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
];
export const Servers = defineCRD({ ...common, kind: "Server", versions: { v1: { spec: server, columns } } });
export const Roles = defineCRD({ ...common, kind: "Role", versions: { v1: { spec: role, columns } } });
export const Databases = defineCRD({
  ...common,
  kind: "Database",
  versions: { v1: { spec: database, columns } },
});
