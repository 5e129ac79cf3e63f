global: { imageRegistry: registry.example.com }
image: { repository: example.com/mine, tag: "1.10", pullPolicy: Always }
imagePullSecrets: [{ name: pull }]
replicas: 3
leaderElection: { enabled: true, id: lock }
namespaces: [a, "no"]
args: [--log-level=debug, --disable=ttl, --namespace=b]
env: [{ name: A, value: b }]
gracefulShutdownTimeout: 1m30s
resources: { limits: { memory: 1Gi } }
metrics: { enabled: true, port: 9090 }
webhook: { enabled: true, port: 10250 }
members: { secretSelector: member=true }
podAnnotations: { example.com/team: shop }
podSecurityContext: { runAsUser: null, runAsGroup: null }
volumes: [{ name: stacks, configMap: { name: stacks } }]
volumeMounts: [{ name: stacks, mountPath: /stacks }]
nodeSelector: { kubernetes.io/os: linux }
tolerations: [{ operator: Exists }]
affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: zone }] } }
rbac:
  rules: [{ apiGroups: [""], resources: [pods], verbs: [list, watch] }]
  extraRules: [{ apiGroups: [""], resources: [secrets], verbs: [get] }]
  clusterRules: [{ apiGroups: [""], resources: [nodes], verbs: [get] }]
