apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Apply namespace.yaml first, and crds/ at any time. They are left out because removing the operator must not
# delete what others keep in the namespace, or their objects of those kinds.
resources:
  - oncrd.yaml
images:
  - name: oncrd
    newName: oncrd
    newTag: 0.4.0
