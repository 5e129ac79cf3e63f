import { randomBytes } from "node:crypto";
import { type DeepReadonly, defineController, type ObjectOf } from "oncrd";
import { Secrets } from "oncrd/kinds";
import { DatabaseError, escapeIdentifier, escapeLiteral } from "pg";
import { AdminSecrets, Databases, GROUP, isPaused, Roles, Servers } from "./kinds.js";
import { asAdmin, decode, find, ifToBeDropped, later, markOf, scramVerifier } from "./sql.js";

type Secret = DeepReadonly<ObjectOf<typeof Secrets>>;

const GENERATED_AT = `${GROUP}/generated-at`;
const DAY_MS = 86_400_000;
const DEPENDENT_OBJECTS_STILL_EXIST = "2BP01";
const IS_AS_WANTED = `SELECT FROM pg_authid WHERE rolname = $1 AND rolconnlimit = $2 AND rolpassword = $3 AND rolcanlogin
  AND rolvaliduntil = 'infinity' AND NOT (rolsuper OR rolcreatedb OR rolcreaterole OR rolreplication OR rolbypassrls)`;

/** The Secret's password, or a new one if it has none or that is too old. */
function passwordFor(secret: Secret | undefined, now: number, maxDays = Infinity) {
  const password = decode(secret?.data?.password);
  const generatedAt = secret?.metadata.annotations?.[GENERATED_AT] ?? "";
  if (password && now - Date.parse(generatedAt) < maxDays * DAY_MS) return { password, generatedAt };
  return { password: randomBytes(24).toString("base64url"), generatedAt: new Date(now).toISOString() };
}

export default defineController({
  name: "postgres-role",
  requiresCRD: Roles,
  reads: [Servers, AdminSecrets, Databases],
  owns: [Secrets],
  condition: "Ready",
  finalizer: `${GROUP}/drop`,
  concurrency: 4,
  async reconcile(role, ctx) {
    if (isPaused(role)) return ctx.wait("Paused");
    const { spec } = role;
    const server = await ctx.need(Servers, spec.server);
    return asAdmin(server, ctx, async (sql) => {
      const found = await find(sql, "role", role);
      if (found === "foreign")
        return ctx.wait("NameTaken", "someone else made a role of this name", later(server));
      // Statements in one query are one transaction, so the role never exists without its mark.
      const [id, mark] = [escapeIdentifier(spec.name), markOf(role)];
      if (found === "absent")
        await sql.change(
          "create the role",
          `CREATE ROLE ${id}; COMMENT ON ROLE ${id} IS ${escapeLiteral(mark)}`,
        );

      // The Secret comes first, and PostgreSQL follows it in every call. So a crash between the two mends itself.
      const name = `${role.metadata.name}-postgres`;
      const stored = await ctx.get(Secrets, name);
      const { password, generatedAt } = passwordFor(stored, ctx.now(), spec.rotateAfterDays);
      const object = {
        metadata: { name, annotations: { [GENERATED_AT]: generatedAt } },
        stringData: { host: server.spec.host, port: `${server.spec.port}`, username: spec.name, password },
      };
      const { ready } = await ctx.children([
        { resource: Secrets, object, keep: spec.deletionPolicy === "Retain" },
      ]);
      if (!ready) return;
      const verifier = scramVerifier(password, mark);
      if (!(await sql.first(IS_AS_WANTED, spec.name, spec.connectionLimit, verifier)))
        await sql.change(
          "set the role's password and attributes",
          `ALTER ROLE ${id} LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE NOREPLICATION NOBYPASSRLS
        CONNECTION LIMIT ${spec.connectionLimit} VALID UNTIL 'infinity'
        PASSWORD ${escapeLiteral(verifier)}`,
        );
      return later(server);
    });
  },
  async finalize(role, ctx) {
    if (isPaused(role)) return ctx.wait("Paused");
    const { namespace, name } = role.metadata;
    const [database] = await ctx.list(Databases, { namespace, fields: { "spec.owner": name } });
    if (database) return ctx.wait("InUse", `it owns the Database "${database.metadata.name}"`);
    return ifToBeDropped(role, ctx, async (sql) => {
      if ((await find(sql, "role", role)) !== "ours") return;
      try {
        await sql.change("drop the role", `DROP ROLE ${escapeIdentifier(role.spec.name)}`);
      } catch (error) {
        if (!(error instanceof DatabaseError && error.code === DEPENDENT_OBJECTS_STILL_EXIST)) throw error;
        const message = "objects in PostgreSQL depend on it. Reassign them, or set deletionPolicy to Retain";
        return ctx.wait("InUse", message, { requeueAfterMs: 60_000 });
      }
    });
  },
});
