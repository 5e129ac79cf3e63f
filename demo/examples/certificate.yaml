apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: web, namespace: default }
spec:
  secretName: web-tls
  dnsNames: [web.example.com]
  issuerRef: { name: example }
# In a real cluster, cert-manager writes this.
status: { notAfter: "2025-01-01T00:00:00Z" }
