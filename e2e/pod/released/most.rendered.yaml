---
# Source: oncrd/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "mine"
  namespace: "home"
  labels:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: "mine"
---
# Source: oncrd/templates/webhook.yaml
apiVersion: v1
kind: Secret
metadata:
  name: "mine-webhook"
  namespace: "home"
  labels:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: "mine"
type: kubernetes.io/tls
data:
  ca.crt: random
  tls.crt: random
  tls.key: random

---
# Source: oncrd/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: mine
    app.kubernetes.io/name: oncrd
  name: home:mine
rules:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
---
# Source: oncrd/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: mine
    app.kubernetes.io/name: oncrd
  name: home:mine
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "home:mine"
subjects:
  - kind: ServiceAccount
    name: "mine"
    namespace: "home"

---
# Source: oncrd/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: mine
    app.kubernetes.io/name: oncrd
  name: mine
  namespace: home
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
      - patch
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resourceNames:
      - lock
    resources:
      - leases
    verbs:
      - get
      - list
      - watch
      - update
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - list
      - watch
---
# Source: oncrd/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: mine
    app.kubernetes.io/name: oncrd
  name: home:mine
  namespace: a
rules:
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
---
# Source: oncrd/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: mine
    app.kubernetes.io/name: oncrd
  name: home:mine
  namespace: "no"
rules:
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - get
---
# Source: oncrd/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: mine
    app.kubernetes.io/name: oncrd
  name: mine
  namespace: home
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "mine"
subjects:
  - kind: ServiceAccount
    name: "mine"
    namespace: "home"
---
# Source: oncrd/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: mine
    app.kubernetes.io/name: oncrd
  name: home:mine
  namespace: a
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "home:mine"
subjects:
  - kind: ServiceAccount
    name: "mine"
    namespace: "home"
---
# Source: oncrd/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: mine
    app.kubernetes.io/name: oncrd
  name: home:mine
  namespace: "no"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "home:mine"
subjects:
  - kind: ServiceAccount
    name: "mine"
    namespace: "home"
---
# Source: oncrd/templates/metrics.yaml
apiVersion: v1
kind: Service
metadata:
  name: "mine-metrics"
  namespace: "home"
  labels:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: "mine"
spec:
  selector:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: "mine"
  ports:
    - name: metrics
      port: 9090
      targetPort: metrics

---
# Source: oncrd/templates/webhook.yaml
apiVersion: v1
kind: Service
metadata:
  name: "mine-webhook"
  namespace: "home"
  labels:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: "mine"
spec:
  # A pod that is stopping is no longer ready, but its last writes may need its own webhooks.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: "mine"
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
# Source: oncrd/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "mine"
  namespace: "home"
  labels:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: "mine"
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: oncrd
      app.kubernetes.io/instance: "mine"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oncrd
        app.kubernetes.io/instance: "mine"
      annotations:
        example.com/team: shop
    spec:
      serviceAccountName: "mine"
      terminationGracePeriodSeconds: 100
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      imagePullSecrets:
        - name: pull
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: zone
      containers:
        - name: oncrd
          image: "example.com/mine:1.10"
          imagePullPolicy: Always
          args:
            - --health-probe-bind-address=:8081
            - --graceful-shutdown-timeout=1m30s
            - --leader-elect
            - "--leader-election-id=lock"
            - "--namespace=a"
            - "--namespace=no"
            - --metrics-bind-address=:9090
            - --webhook-bind-address=:10250
            - --webhook-cert-dir=/etc/oncrd/webhook
            - "--member-secret-selector=member=true"
            - "--log-level=debug"
            - "--disable=ttl"
            - "--namespace=b"
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            - name: A
              value: b
          ports:
            - name: probes
              containerPort: 8081
            - name: metrics
              containerPort: 9090
            - name: webhook
              containerPort: 10250
          startupProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            - name: webhook-certificate
              mountPath: /etc/oncrd/webhook
              readOnly: true
            - mountPath: /stacks
              name: stacks
      volumes:
        - name: tmp
          emptyDir: {}
        - name: webhook-certificate
          secret:
            secretName: "mine-webhook"
        - configMap:
            name: stacks
          name: stacks
