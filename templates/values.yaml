# Values for the chart in node_modules/oncrd/manifests/chart, whose own values.yaml lists the rest.
# The rights and the webhooks are in build/values.yaml, which `npm run build` writes.
image:
  repository: "my-operator"
  tag: "0.1.0"

replicas: 1

# Further arguments of `oncrd run`, such as --log-level=debug.
args: []
