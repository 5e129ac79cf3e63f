apiVersion: v1
kind: Namespace
metadata:
  name: oncrd-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
