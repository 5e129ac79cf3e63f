import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

// What a CommonJS package expects to find, and an ES module lacks.
export const __filename: string = fileURLToPath(import.meta.url);
export const __dirname: string = dirname(__filename);
