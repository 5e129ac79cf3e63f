# An object of a user's controller, and its child.
apiVersion: example.com/v1
kind: Bucket
metadata:
  creationTimestamp: 2026-12-26T07:58:40Z
  finalizers:
    - example.com/storage
  generation: 1
  labels:
    tier: gold
  managedFields:
    - apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1: { f:metadata: { f:labels: { f:tier: {} } }, f:spec: { f:size: {} } }
      manager: oncrd-testing
      operation: Apply
      time: 2026-12-26T07:58:40Z
    - apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:status:
            {
              f:conditions:
                {
                  'k:{"type":"Ready"}':
                    {
                      .: {},
                      f:lastTransitionTime: {},
                      f:message: {},
                      f:observedGeneration: {},
                      f:reason: {},
                      f:status: {},
                      f:type: {},
                    },
                },
              f:region: {},
              f:size: {},
            },
        }
      manager: buckets-status
      operation: Apply
      subresource: status
      time: 2026-12-26T07:58:44Z
    - apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1: { f:metadata: { f:finalizers: { .: {}, v:"example.com/storage": {} } } }
      manager: buckets
      operation: Update
      time: 2026-12-26T07:58:44Z
  name: photos
  namespace: default
  resourceVersion: "231"
  uid: e29b8ba1-fd4d-4895-9c19-e8aa15bde3fc
spec:
  size: small
status:
  conditions:
    - lastTransitionTime: 2026-12-26T07:58:44Z
      message: ""
      observedGeneration: 1
      reason: Provisioned
      status: "True"
      type: Ready
  region: north
  size: small
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: photos
  namespace: default
  uid: 3a7c2010-b479-473c-bdea-d63694be91e5
  resourceVersion: "229"
  creationTimestamp: 2026-12-26T07:58:44Z
  ownerReferences:
    - apiVersion: example.com/v1
      kind: Bucket
      name: photos
      uid: e29b8ba1-fd4d-4895-9c19-e8aa15bde3fc
      controller: true
      blockOwnerDeletion: true
  managedFields:
    - manager: buckets
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:44Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:data: { f:region: {}, f:size: {} },
          f:metadata: { f:ownerReferences: { 'k:{"uid":"e29b8ba1-fd4d-4895-9c19-e8aa15bde3fc"}': {} } },
        }
data:
  region: north
  size: small
