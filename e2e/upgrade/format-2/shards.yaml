# A leader and two followers. The second has just joined, and the first has yet to finish a call for one shard.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: operator
  namespace: default
  uid: 4d2e4f0d-b8d0-41c2-9e4b-50bcf500b7aa
  resourceVersion: "243"
  creationTimestamp: 2026-12-29T14:36:54Z
  annotations:
    oncrd.dev/shards: '{"leader":"operator-0_ce064ec1-17a4-4833-8115-38a2570de627","renewDeadlineMs":10000,"leaseDurationMs":15000,"epoch":"c5c6def40f","version":9,"settled":true,"replicas":{"28d873c6ce":"operator-0_ce064ec1-17a4-4833-8115-38a2570de627","4ce76ce654":"operator-2_19b7fd65-ece3-49dc-8a02-4c027fc213a9","130b018a59":"operator-1_a83e79b6-6b93-43f0-a232-92c226ea1a5a"},"controllers":[{"name":"backups","by":"name","holders":{"28d873c6ce":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20],"130b018a59":[32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,63],"4ce76ce654":[21,22,23,24,25,26,27,28,29,30,31,54,55,56,57,58,59,60,61,62]},"leaving":[63]},{"name":"quotas","by":"namespace","holders":{"28d873c6ce":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20],"130b018a59":[32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53],"4ce76ce654":[21,22,23,24,25,26,27,28,29,30,31,54,55,56,57,58,59,60,61,62,63]},"leaving":[]}],"digest":"O9ytAqps3heuKdVbDBut/6XG70yexLzhXnChFRq0o7E="}'
  managedFields:
    - manager: oncrd
      operation: Update
      apiVersion: coordination.k8s.io/v1
      time: 2026-12-29T14:37:01Z
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:oncrd.dev/shards: {}
        f:spec:
          f:acquireTime: {}
          f:holderIdentity: {}
          f:leaseDurationSeconds: {}
          f:leaseTransitions: {}
          f:renewTime: {}
spec:
  holderIdentity: operator-0_ce064ec1-17a4-4833-8115-38a2570de627
  leaseDurationSeconds: 15
  acquireTime: 2026-12-29T14:36:54.559000Z
  renewTime: 2026-12-29T14:37:01.707000Z
  leaseTransitions: 0
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: operator-130b018a59
  namespace: default
  uid: 9eb09702-11a6-4c14-8006-17486eb34efb
  resourceVersion: "244"
  creationTimestamp: 2026-12-29T14:36:55Z
  labels:
    oncrd.dev/replica-of: operator
  annotations:
    oncrd.dev/replica: '{"identity":"operator-1_a83e79b6-6b93-43f0-a232-92c226ea1a5a","epoch":"c5c6def40f","version":9,"offers":{"backups":"name","quotas":"namespace"},"draining":["backups/63"],"left":false,"digest":"awu+uTDk3HIPSyz3wbfj1bPS8UzhvcnEfF9Y6NR0o0U="}'
  managedFields:
    - manager: oncrd
      operation: Update
      apiVersion: coordination.k8s.io/v1
      time: 2026-12-29T14:37:01Z
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:oncrd.dev/replica: {}
          f:labels:
            .: {}
            f:oncrd.dev/replica-of: {}
        f:spec:
          f:holderIdentity: {}
          f:leaseDurationSeconds: {}
          f:renewTime: {}
spec:
  holderIdentity: operator-1_a83e79b6-6b93-43f0-a232-92c226ea1a5a
  leaseDurationSeconds: 15
  renewTime: 2026-12-29T14:37:01.732000Z
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: operator-4ce76ce654
  namespace: default
  uid: a3385281-d107-430c-87e9-905cbed722dc
  resourceVersion: "245"
  creationTimestamp: 2026-12-29T14:36:57Z
  labels:
    oncrd.dev/replica-of: operator
  annotations:
    oncrd.dev/replica: '{"identity":"operator-2_19b7fd65-ece3-49dc-8a02-4c027fc213a9","epoch":"c5c6def40f","version":9,"offers":{"backups":"name","quotas":"namespace"},"draining":[],"left":false,"digest":"Hx0/pPY3bS3KxO1DuffZzw3qr0BeoU0YAfNI1VnZ5F4="}'
  managedFields:
    - manager: oncrd
      operation: Update
      apiVersion: coordination.k8s.io/v1
      time: 2026-12-29T14:37:01Z
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:oncrd.dev/replica: {}
          f:labels:
            .: {}
            f:oncrd.dev/replica-of: {}
        f:spec:
          f:holderIdentity: {}
          f:leaseDurationSeconds: {}
          f:renewTime: {}
spec:
  holderIdentity: operator-2_19b7fd65-ece3-49dc-8a02-4c027fc213a9
  leaseDurationSeconds: 15
  renewTime: 2026-12-29T14:37:01.740000Z
