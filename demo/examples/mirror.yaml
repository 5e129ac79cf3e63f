apiVersion: v1
kind: Namespace
metadata:
  name: team-a
  labels: { settings: shared }
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
  labels: { settings: shared }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings, namespace: default }
data: { region: eu-west }
---
apiVersion: oncrd.dev/v1
kind: Mirror
metadata: { name: settings }
spec:
  source: { namespace: default, name: settings }
  namespaceSelector:
    matchLabels: { settings: shared }
