apiVersion: v1
kind: Secret
metadata:
  name: main-admin
  labels: { postgres.example.com/admin: "true" }
stringData: { username: postgres, password: change-me }
---
apiVersion: postgres.example.com/v1
kind: Server
metadata:
  name: main
spec:
  host: 127.0.0.1
  port: 54320
  tls: false
  adminSecret: main-admin
  exporter: { podLabels: { app: postgres-exporter }, port: metrics }
---
apiVersion: postgres.example.com/v1
kind: Role
metadata:
  name: shop
spec: { server: main, name: shop, rotateAfterDays: 30 }
---
apiVersion: postgres.example.com/v1
kind: Database
metadata:
  name: shop
spec: { server: main, name: shop, owner: shop }
