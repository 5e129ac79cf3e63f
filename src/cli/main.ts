#!/usr/bin/env node
import { execute } from "./operator.js";
import { program } from "./program.js";

await execute(program, process.argv);
