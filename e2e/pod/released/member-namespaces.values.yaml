leaderElection: { enabled: false }
webhook: { enabled: true, certificateSecret: issued }
members: { secretSelector: member=true, secretNamespaces: [fleet] }
rbac: { rules: [] }
