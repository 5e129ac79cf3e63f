import { certificateExpiry } from "./certificate-expiry.js";
import { mirror } from "./mirror.js";
import { serviceMonitors } from "./service-monitors.js";
import { ttl } from "./ttl.js";

export { type StacksOptions, stacks } from "./stacks/index.js";
export { certificateExpiry, mirror, serviceMonitors, ttl };

export default [mirror, serviceMonitors, certificateExpiry, ttl];
