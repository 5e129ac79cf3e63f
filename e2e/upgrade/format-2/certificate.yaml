# The webhook certificate's Secret at rest.
kind: Secret
apiVersion: v1
metadata:
  name: cert
  namespace: operator
  uid: b400e09d-2e4a-4038-a83d-09573a05634c
  resourceVersion: "212"
  creationTimestamp: 2026-12-29T10:34:47Z
  labels:
    app.kubernetes.io/managed-by: oncrd
  annotations:
    oncrd.dev/serving-since: 2026-12-29T10:34:47.477Z
    oncrd.dev/webhook-service: operator/hooks
  managedFields:
    - manager: oncrd
      operation: Apply
      apiVersion: v1
      time: 2026-12-29T10:34:47Z
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:ca.crt: {}
        f:metadata:
          f:annotations:
            f:oncrd.dev/webhook-service: {}
          f:labels:
            f:app.kubernetes.io/managed-by: {}
    - manager: oncrd
      operation: Update
      apiVersion: v1
      time: 2026-12-29T10:34:47Z
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:tls.crt: {}
          f:tls.key: {}
        f:metadata:
          f:annotations:
            f:oncrd.dev/serving-since: {}
data:
  ca.crt: $CA_CRT
  tls.crt: $TLS_CRT
  tls.key: $TLS_KEY
type: Opaque
