import type { Controller } from "oncrd";
import { certificateExpiry } from "./certificate-expiry.js";
import { mirror } from "./mirror.js";
import { serviceMonitors } from "./service-monitors.js";
import { ttl } from "./ttl.js";

export { type StacksOptions, stacks } from "./stacks/index.js";
export { certificateExpiry, mirror, serviceMonitors, ttl };

/** What the image runs. `ttl` is not among them, as it lets whoever may patch a ConfigMap delete it. */
const bundled: Controller[] = [mirror, serviceMonitors, certificateExpiry];
export default bundled;
