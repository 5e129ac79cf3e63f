# The Lease of a leader that was killed.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: killed
  namespace: default
  uid: 241b4999-90aa-4d53-9374-3455bcf1506e
  resourceVersion: "246"
  creationTimestamp: 2026-12-26T07:58:44Z
  managedFields:
    - manager: oncrd
      operation: Update
      apiVersion: coordination.k8s.io/v1
      time: 2026-12-26T07:58:47Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:spec:
            {
              f:acquireTime: {},
              f:holderIdentity: {},
              f:leaseDurationSeconds: {},
              f:leaseTransitions: {},
              f:renewTime: {},
            },
        }
spec:
  holderIdentity: operator-0_483bd386-9dfc-431b-8841-05b2ff909c04
  leaseDurationSeconds: 3
  acquireTime: 2026-12-26T07:58:44.430000Z
  renewTime: 2026-12-26T07:58:47.152000Z
  leaseTransitions: 0
