# An owner, two children that it owns, and one that is kept.
apiVersion: example.com/v1
kind: Bucket
metadata:
  creationTimestamp: 2026-12-29T10:34:45Z
  generation: 1
  managedFields:
    - apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:size: {}
      manager: oncrd-testing
      operation: Apply
      time: 2026-12-29T10:34:45Z
  name: holiday
  namespace: albums
  resourceVersion: "207"
  uid: 5c32da0d-7a80-4301-9caa-7952a368a8ab
spec:
  size: small
---
kind: ConfigMap
apiVersion: v1
metadata:
  name: settings
  namespace: albums
  uid: f6735aa6-1693-45ee-b2f3-a50793e9c25a
  resourceVersion: "208"
  creationTimestamp: 2026-12-29T10:34:46Z
  labels:
    app: album
    child.oncrd.dev/albums: owned
  annotations:
    child.oncrd.dev/albums: settings/3gJw6IfdkHK1/IOya0vRhLsK7/6
  ownerReferences:
    - apiVersion: example.com/v1
      kind: Bucket
      name: holiday
      uid: 5c32da0d-7a80-4301-9caa-7952a368a8ab
      controller: true
      blockOwnerDeletion: true
  managedFields:
    - manager: albums
      operation: Apply
      apiVersion: v1
      time: 2026-12-29T10:34:46Z
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:region: {}
          f:size: {}
        f:metadata:
          f:annotations:
            f:child.oncrd.dev/albums: {}
          f:labels:
            f:app: {}
            f:child.oncrd.dev/albums: {}
          f:ownerReferences:
            k:{"uid":"5c32da0d-7a80-4301-9caa-7952a368a8ab"}: {}
data:
  region: north
  size: small
---
kind: Secret
apiVersion: v1
metadata:
  name: login
  namespace: albums
  uid: d921905c-711c-4e25-9cc9-2990043c9918
  resourceVersion: "210"
  creationTimestamp: 2026-12-29T10:34:46Z
  labels:
    child.oncrd.dev/albums: owned
  annotations:
    child.oncrd.dev/albums: login/KHP3nkfLWYXN/QxQGuAO3azAT/4
  ownerReferences:
    - apiVersion: example.com/v1
      kind: Bucket
      name: holiday
      uid: 5c32da0d-7a80-4301-9caa-7952a368a8ab
      controller: true
      blockOwnerDeletion: true
  managedFields:
    - manager: albums
      operation: Apply
      apiVersion: v1
      time: 2026-12-29T10:34:46Z
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:user: {}
        f:metadata:
          f:annotations:
            f:child.oncrd.dev/albums: {}
          f:labels:
            f:child.oncrd.dev/albums: {}
          f:ownerReferences:
            k:{"uid":"5c32da0d-7a80-4301-9caa-7952a368a8ab"}: {}
data:
  user: Z3Vlc3Q=
type: Opaque
---
kind: ConfigMap
apiVersion: v1
metadata:
  name: index
  namespace: albums
  uid: 8bb11a49-fd38-4698-8ff2-acfed2161402
  resourceVersion: "209"
  creationTimestamp: 2026-12-29T10:34:46Z
  labels:
    child.oncrd.dev/albums: kept
  annotations:
    child.oncrd.dev/albums: index/z7R2SPOCnN-b/0E08Mceqse2e/4
    oncrd.dev/kept-for: Bucket.example.com/holiday
  managedFields:
    - manager: albums
      operation: Apply
      apiVersion: v1
      time: 2026-12-29T10:34:46Z
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:pages: {}
        f:metadata:
          f:annotations:
            f:child.oncrd.dev/albums: {}
            f:oncrd.dev/kept-for: {}
          f:labels:
            f:child.oncrd.dev/albums: {}
data:
  pages: "12"
