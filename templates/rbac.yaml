rbac: { rules: [] }
