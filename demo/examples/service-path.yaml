apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: default
  labels: { app: web }
  annotations: { prometheus.io/scrape: "true", prometheus.io/path: /stats }
spec:
  selector: { app: web }
  ports:
    - { name: metrics, port: 9090 }
