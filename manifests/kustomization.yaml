apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# crds/ is left out: the controllers wait for their CRDs, and removing the operator must not delete objects.
resources:
  - namespace.yaml
  - oncrd.yaml
images:
  - name: oncrd
    newName: oncrd
    newTag: 0.2.0
