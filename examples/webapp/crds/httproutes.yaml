# A stand-in for the Gateway API's CRD: the same names, and only the fields that this example uses.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: httproutes.gateway.networking.k8s.io
  # The server asks for this in Kubernetes' own groups.
  annotations: { api-approved.kubernetes.io: "unapproved, a stand-in" }
spec:
  group: gateway.networking.k8s.io
  scope: Namespaced
  names: { kind: HTTPRoute, plural: httproutes }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                hostnames: { type: array, items: { type: string } }
                parentRefs:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties: { namespace: { type: string }, name: { type: string } }
                rules:
                  type: array
                  items:
                    type: object
                    properties:
                      backendRefs:
                        type: array
                        items:
                          type: object
                          required: [name]
                          properties: { name: { type: string }, port: { type: integer } }
            status:
              type: object
              required: [parents]
              properties:
                parents:
                  type: array
                  items:
                    type: object
                    properties:
                      parentRef:
                        type: object
                        required: [name]
                        properties: { namespace: { type: string }, name: { type: string } }
                      conditions:
                        type: array
                        items:
                          type: object
                          required: [type, status]
                          properties:
                            type: { type: string }
                            status: { type: string, enum: ["True", "False", "Unknown"] }
                            observedGeneration: { type: integer }
