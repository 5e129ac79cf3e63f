import { createRequire } from "node:module";
import type { Registry } from "prom-client";
import { Manager } from "../manager/manager.js";
import type { ManagerOptions } from "../manager/options.js";
import loadPromClient from "../telemetry/prom-client.cjs";
import type { StrayErrors } from "./stray-errors.js";

/**
 * A Manager that has the process to itself. So it also shows the process's unhandled rejections, and serves what
 * modules put in prom-client's default registry.
 */
export class ProcessManager extends Manager {
  constructor(options: ManagerOptions, strays: StrayErrors) {
    super(options);
    this.internals.strays = strays;
  }

  protected override async scrape(): Promise<string> {
    let text = await super.scrape();
    // A name that comes twice would spoil the whole scrape, and `collectDefaultMetrics` repeats many of ours.
    const taken = new Set(this.metrics.getMetricsAsArray().map(({ name }) => name));
    for (const registry of defaultRegistries()) {
      for (const { name } of registry.getMetricsAsArray()) {
        if (taken.has(name)) continue;
        taken.add(name);
        try {
          text += `\n${await registry.getSingleMetricAsString(name)}\n`;
        } catch (error) {
          this.internals.log.warn("cannot collect a metric", { metric: name, error });
        }
      }
    }
    return text;
  }
}

/** Ours, which the modules of a bundle share, and that of each copy that was loaded from `node_modules`. */
function defaultRegistries(): Set<Registry> {
  const installed = Object.entries(createRequire(import.meta.url).cache)
    .filter(([path]) => /[\\/]prom-client[\\/]index\.js$/.test(path))
    .map(([, loaded]) => loaded?.exports.register);
  return new Set([loadPromClient().register, ...installed]);
}
