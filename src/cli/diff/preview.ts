import type { Settings } from "../../manager/options.js";
import { createLog } from "../../telemetry/create-log.js";
import type { Log, Logger } from "../../telemetry/logger.js";
import { Calls } from "./calls.js";
import { Findings } from "./findings.js";
import { Guard } from "./guard.js";
import { Secrets } from "./report/secrets.js";

const SILENT: Logger = { debug() {}, info() {}, warn() {}, error() {}, child: () => SILENT };

/** What all parts of one preview share. */
export class Preview {
  readonly settings: Settings;
  readonly log: Log;
  readonly findings = new Findings();
  readonly secrets = new Secrets();
  readonly calls: Calls;
  readonly guard: Guard;

  constructor(settings: Settings) {
    this.settings = settings;
    // A hook's "created the database" would not be true.
    this.log = createLog(settings.logLevel ? settings : { logger: SILENT, logLevel: "error" });
    this.calls = new Calls(this.findings, settings.stuckAfterMs);
    this.guard = new Guard((attempt) => this.calls.end("cutShort", `it tried to ${attempt}`));
  }
}
