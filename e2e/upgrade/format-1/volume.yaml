# An object of a user's controller, and its child.
apiVersion: example.com/v1
kind: Volume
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
      fieldsV1: { f:metadata: { f:labels: { f:tier: {} } }, f:spec: { .: {}, f:size: {} } }
      manager: oncrd-testing
      operation: Apply
      time: 2026-12-26T07:58:40Z
    - apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1: { f:status: { .: {}, f:conditions: {}, f:region: {}, f:size: {} } }
      manager: volumes-status
      operation: Apply
      subresource: status
      time: 2026-12-26T07:58:44Z
    - apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1: { f:metadata: { f:finalizers: { .: {}, v:"example.com/storage": {} } } }
      manager: volumes
      operation: Update
      time: 2026-12-26T07:58:44Z
  name: photos
  namespace: shop
  resourceVersion: "230"
  uid: 188238df-f86f-4eb2-a7bc-9e7a3601cff8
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
  namespace: shop
  uid: cc2a3a64-f7be-4843-a1f8-010b4796fd8c
  resourceVersion: "227"
  creationTimestamp: 2026-12-26T07:58:44Z
  ownerReferences:
    - apiVersion: example.com/v1
      kind: Volume
      name: photos
      uid: 188238df-f86f-4eb2-a7bc-9e7a3601cff8
      controller: true
      blockOwnerDeletion: true
  managedFields:
    - manager: volumes
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:44Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:data: { f:region: {}, f:size: {} },
          f:metadata: { f:ownerReferences: { 'k:{"uid":"188238df-f86f-4eb2-a7bc-9e7a3601cff8"}': {} } },
        }
data:
  region: north
  size: small
