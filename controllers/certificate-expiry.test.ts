import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { certificateExpiry } from "./certificate-expiry.js";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const inMs = (milliseconds) =>
  milliseconds === undefined ? undefined : new Date(Date.now() + milliseconds).toISOString();

test.for([
  ["a fresh certificate is looked at again 14 days before its end", 90 * DAY, 60 * DAY, undefined, 76 * DAY],
  ["a certificate within 14 days of its end is warned of hourly", 14 * DAY, -16 * DAY, "ExpiresSoon", HOUR],
  [
    "a one-day certificate is not warned of before its renewal is overdue",
    DAY,
    16 * HOUR,
    undefined,
    20 * HOUR,
  ],
  [
    "a one-day certificate is warned of halfway from its renewal to its end",
    4 * HOUR,
    -4 * HOUR,
    "ExpiresSoon",
    HOUR,
  ],
  ["a certificate without a renewal time gets 14 days' notice", 15 * DAY, undefined, undefined, DAY],
  ["a certificate in its last hour is looked at again as it ends", 60_000, undefined, "ExpiresSoon", 60_000],
  ["a certificate at its end has expired", 0, undefined, "Expired", HOUR],
  ["a certificate that has not been issued is left alone", undefined, undefined, undefined, undefined],
])("%s", async ([, endsIn, renewsIn, reason, requeueAfterMs]) => {
  const event = vi.fn();
  const status = { notAfter: inMs(endsIn), renewalTime: inMs(renewsIn) };
  const result = await certificateExpiry.reconcile(
    { metadata: { name: "web" }, status },
    { event, now: Date.now, log: { warn() {} } },
  );
  expect([event.mock.lastCall?.[1].reason, result?.requeueAfterMs]).toEqual([reason, requeueAfterMs]);
});
