import { defineController } from "oncrd";
import { escapeIdentifier, escapeLiteral } from "pg";
import { AdminSecrets, Databases, GROUP, isPaused, Roles, Servers } from "./kinds.js";
import { asAdmin, find, ifToBeDropped, later, markOf } from "./sql.js";

const EXISTS = "SELECT FROM pg_database WHERE datname = $1";
const IS_OWNED_BY = `${EXISTS} AND pg_get_userbyid(datdba) = $2`;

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
      if (found !== "ours" && (await sql.first(EXISTS, mark)))
        await sql.change("drop an unfinished database", `DROP DATABASE ${draft}`);
      if (found === "foreign")
        return ctx.wait("NameTaken", "someone else made a database of this name", later(server));
      if (found === "absent") {
        await sql.change("create the database", `CREATE DATABASE ${draft}`);
        await sql.change(
          "name the database",
          `COMMENT ON DATABASE ${draft} IS ${escapeLiteral(mark)};
          REVOKE ALL ON DATABASE ${draft} FROM PUBLIC; ALTER DATABASE ${draft} RENAME TO ${id}`,
        );
      }
      if (!(await sql.first(IS_OWNED_BY, spec.name, owner.spec.name)))
        await sql.change(
          "set the owner",
          `ALTER DATABASE ${id} OWNER TO ${escapeIdentifier(owner.spec.name)}`,
        );
      return later(server);
    });
  },
  async finalize(database, ctx) {
    if (isPaused(database)) return ctx.wait("Paused");
    return ifToBeDropped(database, ctx, async (sql) => {
      const isOurs = (await find(sql, "database", database)) === "ours";
      const id = escapeIdentifier(isOurs ? database.spec.name : markOf(database));
      await sql.change("drop the database", `DROP DATABASE IF EXISTS ${id} WITH (FORCE)`);
    });
  },
});
