image:
  repository: oncrd
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 1
leaderElection:
  enabled: true
  id: ""
namespaces: []
args: []
env: []
gracefulShutdownTimeout: 30s
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi
metrics:
  enabled: false
  port: 8080
webhook:
  enabled: false
  port: 9443
  certificateSecret: ""
members:
  secretSelector: ""
  secretNamespaces: []
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  seccompProfile:
    type: RuntimeDefault
volumes: []
volumeMounts: []
nodeSelector: {}
tolerations: []
affinity: {}
rbac:
  extraRules: []
  clusterRules: []
