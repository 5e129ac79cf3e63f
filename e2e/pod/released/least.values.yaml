rbac:
  rules: [{ apiGroups: [""], resources: [pods], verbs: [list, watch] }]
