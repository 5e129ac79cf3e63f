# False renders nothing, for a parent chart that has this one as a dependency.
enabled: true
# What the objects are named after, written RELEASE below. Default: the release's name.
fullnameOverride: ""

# The image's ENTRYPOINT must be `operator.mjs run` or `oncrd run PATH...`: the chart appends flags to it.
image:
  repository: oncrd
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:0123..., which takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

serviceAccount:
  # False uses an account that exists. The chart binds its roles to it all the same.
  create: true
  # Default: RELEASE.
  name: ""
  annotations: {}

# More than one needs leader election. They divide the objects of sharded controllers. For the other
# controllers, all but the leader wait in standby with warm caches.
replicas: 1

# Takes minAvailable or maxUnavailable. Default: maxUnavailable: 1.
podDisruptionBudget:
  enabled: false

leaderElection:
  enabled: true
  # The Lease's name. Default: RELEASE.
  id: ""

# Watch these namespaces alone, 500 at most, with a Role in each. Default: all, with a ClusterRole.
namespaces: []

# Further arguments of `oncrd run`, such as --log-level=debug or --disable=NAME.
args: []
env: []
envFrom: []

# The limit on every stop. The pod's terminationGracePeriodSeconds is 10 s longer.
gracefulShutdownTimeout: 30s

resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi

# Serves /metrics behind the Service RELEASE-metrics.
metrics:
  enabled: false
  port: 8080

# Serves the image's webhooks behind the Service RELEASE-webhook, on its port 443.
webhook:
  enabled: false
  port: 9443
  # A Secret of your own with tls.crt and tls.key, as from cert-manager. Without it, the operator keeps a
  # certificate in RELEASE-webhook-cert. Your own is required if nothing is registered below.
  certificateSecret: ""
  # With certificateSecret: its CA in PEM, or annotations such as cert-manager.io/inject-ca-from.
  caBundle: ""
  annotations: {}
  # True also sends reviews to a pod that is not listening yet, where they fail.
  publishNotReadyAddresses: false
  # `oncrd build` writes these: what to register, and where the operator keeps a caBundle.
  validating: []
  mutating: []
  convertedCRDs: []
  watchedConfigurations: []
  # Further entries of the two configurations, each with `path` in place of `clientConfig`.
  extraValidating: []
  extraMutating: []

members:
  # Each Secret with these labels in the release's namespace is a member cluster.
  secretSelector: ""
  # Further namespaces to read them in. The operator may then read every Secret there.
  secretNamespaces: []

podLabels: {}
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
# One without a labelSelector selects this operator's pods.
topologySpreadConstraints: []
priorityClassName: ""

# `oncrd build` writes here what it worked out the rights for, and the chart keeps to that.
build: {}

# The chart itself grants the Lease, the pod's Events and the member Secrets.
rbac:
  # Grants every Lease in the release's namespace, which replicas need to share a sharded controller.
  # `oncrd build` and `oncrd rbac --rules` set it if there is one.
  replicaLeases: false
  # Granted like `rules`, which they leave in place.
  extraRules: []
  # Granted across the cluster even when `namespaces` is set.
  clusterRules: []
  # Required: what the image's controllers need. `oncrd build` writes it into build/values.yaml, and
  # `oncrd rbac --rules PATH` prints it. For the bundled controllers it is in ../bundled-values.yaml.
  rules: null
