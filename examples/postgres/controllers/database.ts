import { defineController } from "oncrd";
import { escapeIdentifier, escapeLiteral } from "pg";
import { AdminSecrets, Databases, GROUP, isPaused, Roles, Servers } from "./kinds.js";
import { asAdmin, find, ifToBeDropped, later, markOf } from "./sql.js";

export default defineController({
  name: "postgres-database",
  requiresCRD: Databases,
  reads: [Servers, AdminSecrets, Roles],
  condition: "Ready",
  finalizer: `${GROUP}/drop`,
  concurrency: 4,
  async reconcile(database, ctx) {
    if (isPaused(database)) return ctx.wait("Paused");
    const { spec } = database;
    const server = await ctx.need(Servers, spec.server);
    const owner = await ctx.need(Roles, spec.owner);
    if (owner.spec.server !== spec.server) return ctx.wait("WrongServer", "its owner is on another Server");
    return asAdmin(server, ctx, async (sql) => {
      // CREATE DATABASE cannot share a transaction with COMMENT, so a new database is first named after its mark.
      const mark = markOf(database);
      const [id, draft] = [spec.name, mark].map(escapeIdentifier);
      const found = await find(sql, "database", database);
      if (found !== "ours") await sql.query(`DROP DATABASE IF EXISTS ${draft}`);
      if (found === "foreign")
        return ctx.wait("NameTaken", "someone else made a database of this name", later(server));
      if (found === "absent") {
        await sql.query(`CREATE DATABASE ${draft}`);
        await sql.query(`COMMENT ON DATABASE ${draft} IS ${escapeLiteral(mark)};
          REVOKE ALL ON DATABASE ${draft} FROM PUBLIC; ALTER DATABASE ${draft} RENAME TO ${id}`);
      }
      await sql.query(`ALTER DATABASE ${id} OWNER TO ${escapeIdentifier(owner.spec.name)}`);
      return later(server);
    });
  },
  async finalize(database, ctx) {
    if (isPaused(database)) return ctx.wait("Paused");
    return ifToBeDropped(database, ctx, async (sql) => {
      await sql.query(`DROP DATABASE IF EXISTS ${escapeIdentifier(markOf(database))}`);
      if ((await find(sql, "database", database)) !== "ours") return;
      await sql.query(`DROP DATABASE ${escapeIdentifier(database.spec.name)} WITH (FORCE)`);
    });
  },
});
