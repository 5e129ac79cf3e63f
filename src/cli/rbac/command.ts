import { loadItems } from "../load.js";
import { type RbacOptions, renderRbac } from "./render.js";

/** `oncrd rbac`: prints the least rights that the modules at `paths` need. */
export async function rbac(paths: readonly string[], options: RbacOptions): Promise<void> {
  const { yaml, notes } = renderRbac(await loadItems(paths), options);
  for (const note of notes) console.error(`note: ${note}`);
  process.stdout.write(yaml);
}
