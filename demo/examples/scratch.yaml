apiVersion: v1
kind: ConfigMap
metadata:
  name: scratch
  namespace: default
  labels: { oncrd.dev/expires: "true" }
  annotations: { oncrd.dev/ttl: 2s }
