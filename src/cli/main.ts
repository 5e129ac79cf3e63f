#!/usr/bin/env node
import { withSmallHeap } from "./heap.js";

const { main } = await withSmallHeap(() => import("./program.js"));
await main(process.argv);
