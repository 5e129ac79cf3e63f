# Values for the chart in node_modules/oncrd/manifests/chart, whose own values.yaml lists the rest.
image:
  repository: "my-operator"
  tag: "0.1.0"

replicas: 1

leaderElection:
  enabled: true

# Further arguments of `oncrd run`, such as --log-level=debug.
args: []
