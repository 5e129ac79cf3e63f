# The Lease of a leader that was shut down.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: released
  namespace: default
  uid: 35224d5a-b461-44fc-88f9-6c06875d700a
  resourceVersion: "254"
  creationTimestamp: 2026-12-26T07:58:54Z
  managedFields:
    - manager: oncrd
      operation: Update
      apiVersion: coordination.k8s.io/v1
      time: 2026-12-26T07:58:56Z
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
  holderIdentity: ""
  leaseDurationSeconds: 1
  acquireTime: 2026-12-26T07:58:56.386000Z
  renewTime: 2026-12-26T07:58:56.386000Z
  leaseTransitions: 0
