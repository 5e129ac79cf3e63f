# Two stacks from /etc/stacks. The ConfigMap "adopted" was there before its stack.
apiVersion: v1
kind: ConfigMap
metadata:
  name: oncrd-stack-web
  namespace: default
  uid: 3e1f5d5b-b9a5-44ea-9ee8-88bac79c4c07
  resourceVersion: "239"
  creationTimestamp: 2026-12-26T07:58:45Z
  labels:
    applyset.kubernetes.io/id: applyset-Ncr3uE5tO5SCAoOmxxUf19AnOWhAtFAq08NXSZvoHMY-v1
  annotations:
    applyset.kubernetes.io/additional-namespaces: shop
    applyset.kubernetes.io/contains-group-kinds: ConfigMap,ServiceAccount
    applyset.kubernetes.io/tooling: oncrd/v1.0.0
    oncrd.dev/stack-owner: '["stacks","/etc/stacks","admin"]'
  managedFields:
    - manager: stacks
      operation: Update
      apiVersion: v1
      time: 2026-12-26T07:58:45Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:metadata:
            {
              f:annotations:
                {
                  .: {},
                  f:applyset.kubernetes.io/additional-namespaces: {},
                  f:applyset.kubernetes.io/contains-group-kinds: {},
                  f:applyset.kubernetes.io/tooling: {},
                  f:oncrd.dev/stack-owner: {},
                },
              f:labels: { .: {}, f:applyset.kubernetes.io/id: {} },
            },
        }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: default
  uid: 5b502443-4f44-494c-8905-0419e250ec01
  resourceVersion: "241"
  creationTimestamp: 2026-12-26T07:58:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-Ncr3uE5tO5SCAoOmxxUf19AnOWhAtFAq08NXSZvoHMY-v1
  annotations:
    oncrd.dev/stack-created: ConfigMap/default/settings
  managedFields:
    - manager: stacks
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:45Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:data: { f:color: {}, f:size: {} },
          f:metadata:
            {
              f:annotations: { f:oncrd.dev/stack-created: {} },
              f:labels: { f:applyset.kubernetes.io/part-of: {} },
            },
        }
data:
  color: red
  size: large
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: adopted
  namespace: default
  uid: 7c79613d-f785-4a10-856e-26784cdcd7ef
  resourceVersion: "237"
  creationTimestamp: 2026-12-26T07:58:40Z
  labels:
    applyset.kubernetes.io/part-of: applyset-Ncr3uE5tO5SCAoOmxxUf19AnOWhAtFAq08NXSZvoHMY-v1
  managedFields:
    - manager: oncrd-testing
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:40Z
      fieldsType: FieldsV1
      fieldsV1: { f:data: { f:color: {} } }
    - manager: stacks
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:45Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:data: { f:color: {} },
          f:metadata: { f:annotations: {}, f:labels: { f:applyset.kubernetes.io/part-of: {} } },
        }
data:
  color: red
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reader
  namespace: shop
  uid: cc4df117-638d-4dbb-9521-3f6dedc56bed
  resourceVersion: "240"
  creationTimestamp: 2026-12-26T07:58:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-Ncr3uE5tO5SCAoOmxxUf19AnOWhAtFAq08NXSZvoHMY-v1
  annotations:
    oncrd.dev/stack-created: ServiceAccount/shop/reader
  managedFields:
    - manager: stacks
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:45Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:metadata:
            {
              f:annotations: { f:oncrd.dev/stack-created: {} },
              f:labels: { f:applyset.kubernetes.io/part-of: {} },
            },
        }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: oncrd-stack-jobs
  namespace: default
  uid: 9c4c347e-78d1-41c8-add0-306be9582046
  resourceVersion: "235"
  creationTimestamp: 2026-12-26T07:58:45Z
  labels:
    applyset.kubernetes.io/id: applyset-tsPPCHcEso10cD_hX5prnQ2OLtXxBnXbVrjUcwaE94c-v1
  annotations:
    applyset.kubernetes.io/additional-namespaces: ""
    applyset.kubernetes.io/contains-group-kinds: ConfigMap
    applyset.kubernetes.io/tooling: oncrd/v1.0.0
    oncrd.dev/stack-owner: '["stacks","/etc/stacks","admin"]'
  managedFields:
    - manager: stacks
      operation: Update
      apiVersion: v1
      time: 2026-12-26T07:58:45Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:metadata:
            {
              f:annotations:
                {
                  .: {},
                  f:applyset.kubernetes.io/additional-namespaces: {},
                  f:applyset.kubernetes.io/contains-group-kinds: {},
                  f:applyset.kubernetes.io/tooling: {},
                  f:oncrd.dev/stack-owner: {},
                },
              f:labels: { .: {}, f:applyset.kubernetes.io/id: {} },
            },
        }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: schedule
  namespace: default
  uid: 49585155-add6-4b8f-8ee1-90719f42958e
  resourceVersion: "238"
  creationTimestamp: 2026-12-26T07:58:45Z
  labels:
    applyset.kubernetes.io/part-of: applyset-tsPPCHcEso10cD_hX5prnQ2OLtXxBnXbVrjUcwaE94c-v1
  annotations:
    oncrd.dev/stack-created: ConfigMap/default/schedule
  managedFields:
    - manager: stacks
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:45Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:data: { f:at: {} },
          f:metadata:
            {
              f:annotations: { f:oncrd.dev/stack-created: {} },
              f:labels: { f:applyset.kubernetes.io/part-of: {} },
            },
        }
data:
  at: noon
