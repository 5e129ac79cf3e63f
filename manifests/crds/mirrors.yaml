apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mirrors.oncrd.dev
spec:
  group: oncrd.dev
  scope: Cluster
  names:
    kind: Mirror
    plural: mirrors
    singular: mirror
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: From, type: string, jsonPath: .spec.source.namespace }
        - { name: ConfigMap, type: string, jsonPath: .spec.source.name }
        - { name: Copies, type: integer, jsonPath: .status.copies }
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: Keeps a copy of a ConfigMap in every namespace that a selector picks.
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                # The name becomes the value of a label on each copy.
                name: { type: string, maxLength: 63 }
            spec:
              type: object
              required: [source, namespaceSelector]
              properties:
                source:
                  description: The ConfigMap to copy. Its copies have the same name.
                  type: object
                  required: [namespace, name]
                  properties:
                    namespace:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: the source cannot change; create another Mirror
                namespaceSelector:
                  description: The namespaces that get a copy. An empty selector picks them all.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties: { type: string }
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: { type: string }
                          operator: { type: string, enum: [In, NotIn, Exists, DoesNotExist] }
                          values: { type: array, items: { type: string } }
            status:
              type: object
              properties:
                copies:
                  description: How many copies are known to match the source.
                  type: integer
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", Unknown] }
                      reason: { type: string }
                      message: { type: string }
                      observedGeneration: { type: integer, format: int64 }
                      lastTransitionTime: { type: string, format: date-time }
