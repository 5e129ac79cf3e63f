# A Service, and the monitor that service-monitors made for it.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: default
  uid: 67791e93-ae94-4302-bf12-ec2a124219e4
  resourceVersion: "218"
  creationTimestamp: 2026-12-26T07:58:40Z
  labels:
    app: api
  annotations:
    prometheus.io/scrape: "true"
  managedFields:
    - manager: oncrd-testing
      operation: Apply
      apiVersion: v1
      time: 2026-12-26T07:58:40Z
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:metadata: { f:annotations: { f:prometheus.io/scrape: {} }, f:labels: { f:app: {} } },
          f:spec:
            {
              f:clusterIP: {},
              f:ports: { 'k:{"port":80,"protocol":"TCP"}': { .: {}, f:name: {}, f:port: {} } },
            },
        }
spec:
  ports:
    - name: web
      protocol: TCP
      port: 80
      targetPort: 80
  clusterIP: None
  clusterIPs:
    - None
  type: ClusterIP
  sessionAffinity: None
  ipFamilies:
    - IPv4
    - IPv6
  ipFamilyPolicy: RequireDualStack
  internalTrafficPolicy: Cluster
status:
  loadBalancer: {}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  creationTimestamp: 2026-12-26T07:58:44Z
  generation: 1
  labels:
    oncrd.dev/service: api
  managedFields:
    - apiVersion: monitoring.coreos.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        {
          f:metadata:
            {
              f:labels: { f:oncrd.dev/service: {} },
              f:ownerReferences: { 'k:{"uid":"67791e93-ae94-4302-bf12-ec2a124219e4"}': {} },
            },
          f:spec: { .: {}, f:endpoints: {}, f:selector: { .: {}, f:matchLabels: { .: {}, f:app: {} } } },
        }
      manager: service-monitors
      operation: Apply
      time: 2026-12-26T07:58:44Z
  name: api
  namespace: default
  ownerReferences:
    - apiVersion: v1
      blockOwnerDeletion: true
      controller: true
      kind: Service
      name: api
      uid: 67791e93-ae94-4302-bf12-ec2a124219e4
  resourceVersion: "223"
  uid: 0374d4f7-f69e-4862-b917-2f50bee643bc
spec:
  endpoints:
    - path: /metrics
      port: web
      relabelings:
        - action: keep
          regex: api
          sourceLabels:
            - __meta_kubernetes_service_name
      scheme: http
  selector:
    matchLabels:
      app: api
