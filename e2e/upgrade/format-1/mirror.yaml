# A Mirror, its source and its copy.
apiVersion: oncrd.dev/v1
kind: Mirror
metadata:
  creationTimestamp: 2026-12-26T07:58:40Z
  generation: 1
  managedFields:
    - apiVersion: oncrd.dev/v1
      fieldsType: FieldsV1
      fieldsV1: { f:spec: { f:namespaceSelector: {}, f:source: { f:name: {}, f:namespace: {} } } }
      manager: oncrd-testing
      operation: Apply
      time: 2026-12-26T07:58:40Z
    - apiVersion: oncrd.dev/v1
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
              f:copies: {},
            },
        }
      manager: mirror-status
      operation: Apply
      subresource: status
      time: 2026-12-26T07:58:44Z
  name: theme
  resourceVersion: "228"
  uid: 07166d82-040e-4ec1-9898-8f32155257bf
spec:
  namespaceSelector:
    matchLabels:
      wants: theme
  source:
    name: theme
    namespace: default
status:
  conditions:
    - lastTransitionTime: 2026-12-26T07:58:44Z
      message: every selected namespace has a copy
      observedGeneration: 1
      reason: Copied
      status: "True"
      type: Ready
  copies: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: theme
  namespace: default
  uid: bb7f3fb3-236f-4506-86c8-239cbe890dc5
  resourceVersion: "215"
  creationTimestamp: 2026-12-26T07:58:40Z
  managedFields:
    - manager: oncrd-testing
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:40Z
      fieldsType: FieldsV1
      fieldsV1: { f:data: { f:color: {} } }
data:
  color: red
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: theme
  namespace: blog
  uid: 7c452ec7-9253-48a0-abc7-1bc6d6e0d77e
  resourceVersion: "226"
  creationTimestamp: 2026-12-26T07:58:44Z
  labels:
    oncrd.dev/mirror: theme
  ownerReferences:
    - apiVersion: oncrd.dev/v1
      kind: Mirror
      name: theme
      uid: 07166d82-040e-4ec1-9898-8f32155257bf
      controller: true
  managedFields:
    - manager: mirror
      operation: Update
      apiVersion: v1
      time: 2026-12-26T07:58:44Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:data: { .: {}, f:color: {} },
          f:metadata:
            {
              f:labels: { .: {}, f:oncrd.dev/mirror: {} },
              f:ownerReferences: { .: {}, 'k:{"uid":"07166d82-040e-4ec1-9898-8f32155257bf"}': {} },
            },
        }
data:
  color: red
