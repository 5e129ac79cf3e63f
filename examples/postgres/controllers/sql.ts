import { createHash, createHmac, pbkdf2Sync } from "node:crypto";
import type { Context, DeepReadonly, KubeObject, ObjectOf, Result } from "oncrd";
import { Client } from "pg";
import { AdminSecrets, type Databases, GROUP, isPaused, type Roles, Servers } from "./kinds.js";

type Server = DeepReadonly<ObjectOf<typeof Servers>>;
type Managed = ObjectOf<typeof Roles> | ObjectOf<typeof Databases>;
type Ctx = Pick<Context, "get" | "wait" | "log" | "effect">;
type Work = (sql: Sql) => Promise<Result>;

/** Only `change` alters PostgreSQL. It is an effect, so `oncrd explain` shows it and `oncrd diff` does not run it. */
interface Sql {
  first<Row extends object>(query: string, ...values: unknown[]): Promise<Row | undefined>;
  change(name: string, statements: string): Promise<unknown>;
}

export const decode = (base64 = ""): string => Buffer.from(base64, "base64").toString();
export const later = ({ spec }: Server) => ({ requeueAfterMs: spec.checkEverySeconds * 1000 });

/** Runs `work` as the Server's administrator, or ends the call as waiting. */
export async function asAdmin(server: Server, ctx: Ctx, work: Work): Promise<Result> {
  const { host, port, tls, adminSecret } = server.spec;
  if (isPaused(server)) return ctx.wait("Paused", "the Server is paused");
  const { username, password, "ca.crt": ca } = (await ctx.get(AdminSecrets, adminSecret))?.data ?? {};
  if (!username || !password) {
    const needs = `a username, a password and the label ${AdminSecrets.labelSelector}`;
    return ctx.wait("NoCredentials", `the Secret "${adminSecret}" must exist, with ${needs}`);
  }
  const login = { user: decode(username), password: decode(password), database: "postgres" };
  const limits = { connectionTimeoutMillis: 5000, statement_timeout: 30_000, query_timeout: 35_000 };
  const client = new Client({ host, port, ssl: tls && { ca: ca && decode(ca) }, ...login, ...limits });
  // A lost connection fails the query too. With no listener it would also end the process.
  client.on("error", () => {});
  const sql: Sql = {
    first: async (query, ...values) => (await client.query(query, values)).rows[0],
    change: (name, statements) => ctx.effect(name, () => client.query(statements)),
  };
  try {
    const refusal = await client.connect().then(
      () => undefined,
      (error: Error) => error,
    );
    if (!refusal) return await work(sql);
    ctx.log.warn("cannot connect", { error: refusal.message });
    return ctx.wait("CannotConnect", "the cause is in the operator's log", later(server));
  } finally {
    await client.end();
  }
}

/** For `finalize`, which cannot `need` its Server: that may be gone for good. */
export async function ifToBeDropped(object: Managed, ctx: Ctx, drop: Work): Promise<Result> {
  if (object.spec.deletionPolicy === "Retain") return;
  const server = await ctx.get(Servers, object.spec.server);
  return server ? asAdmin(server, ctx, drop) : ctx.log.warn("nothing is dropped, as the Server is gone");
}

/** The comment on what an object has made. Nothing without it is ever altered or dropped. */
export const markOf = ({ metadata }: KubeObject): string => `${GROUP}/${metadata.uid}`;

const COMMENT_OF = {
  role: "SELECT shobj_description(oid, 'pg_authid') AS comment FROM pg_roles WHERE rolname = $1",
  database: "SELECT shobj_description(oid, 'pg_database') AS comment FROM pg_database WHERE datname = $1",
};

export async function find(sql: Sql, type: "role" | "database", object: Managed) {
  const row = await sql.first<{ comment: string | null }>(COMMENT_OF[type], object.spec.name);
  if (!row) return "absent";
  return row.comment === markOf(object) ? "ours" : "foreign";
}

/** What PostgreSQL stores of a password (RFC 5803). The password itself would show in its log of statements. */
export function scramVerifier(password: string, salt: string): string {
  const salted = pbkdf2Sync(password.normalize("NFKC"), salt, 4096, 32, "sha256");
  const key = (name: string) => createHmac("sha256", salted).update(name).digest();
  const stored = createHash("sha256").update(key("Client Key")).digest("base64");
  return `SCRAM-SHA-256$4096:${btoa(salt)}$${stored}:${key("Server Key").toString("base64")}`;
}
