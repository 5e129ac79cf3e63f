import { defineController, type KubeObject, resource } from "oncrd";

interface Certificate extends KubeObject {
  status?: { notAfter?: string; renewalTime?: string };
}

const Certificates = resource<Certificate>("certificates.cert-manager.io", { versions: ["v1"] });

const HOUR_MS = 3_600_000;
const NOTICE_MS = 14 * 24 * HOUR_MS;

/** Warns of cert-manager Certificates that are near their expiry, or past it. */
export const certificateExpiry = defineController({
  name: "certificate-expiry",
  requiresCRD: Certificates,
  filter: ({ status: previous }, { status: current }) =>
    previous?.notAfter !== current?.notAfter || previous?.renewalTime !== current?.renewalTime,

  async reconcile(certificate, { event, log, now }) {
    const { notAfter = "", renewalTime = "" } = certificate.status ?? {};
    const leftMs = Date.parse(notAfter) - now();
    // It has not been issued yet.
    if (Number.isNaN(leftMs)) return;

    // A short-lived certificate is always near its expiry, so cert-manager first gets time to renew it.
    const renewalMs = Date.parse(notAfter) - Date.parse(renewalTime);
    const noticeMs = renewalMs > 0 ? Math.min(NOTICE_MS, renewalMs / 2) : NOTICE_MS;
    if (leftMs > noticeMs) return { requeueAfterMs: leftMs - noticeMs };

    const [reason, verb] = leftMs > 0 ? ["ExpiresSoon", "expires"] : ["Expired", "expired"];
    const message = `the certificate ${verb} at ${notAfter} and has not been renewed. Check its issuer.`;
    log.warn(message);
    await event(certificate, { type: "Warning", reason, message });
    // The API server keeps an Event for an hour.
    return { requeueAfterMs: leftMs > 0 ? Math.min(leftMs, HOUR_MS) : HOUR_MS };
  },
});
