# Rendered from chart/ by "npm run manifests". Change the chart, or patch this with kustomize.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: oncrd
  namespace: oncrd-system
  labels:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: oncrd
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: oncrd
    app.kubernetes.io/name: oncrd
  name: oncrd-system:oncrd
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
      - patch
  - apiGroups:
      - ""
    resources:
      - namespaces
      - services
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - services/finalizers
    verbs:
      - update
  - apiGroups:
      - ""
    resources:
      - services/status
    verbs:
      - patch
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - cert-manager.io
    resources:
      - certificates
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - cert-manager.io
    resources:
      - certificates/status
    verbs:
      - patch
  - apiGroups:
      - monitoring.coreos.com
    resources:
      - servicemonitors
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
  - apiGroups:
      - oncrd.dev
    resources:
      - mirrors
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - oncrd.dev
    resources:
      - mirrors/finalizers
    verbs:
      - update
  - apiGroups:
      - oncrd.dev
    resources:
      - mirrors/status
    verbs:
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: oncrd
    app.kubernetes.io/name: oncrd
  name: oncrd-system:oncrd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: oncrd-system:oncrd
subjects:
  - kind: ServiceAccount
    name: oncrd
    namespace: oncrd-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: oncrd
    app.kubernetes.io/name: oncrd
  name: oncrd
  namespace: oncrd-system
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
      - oncrd
    resources:
      - leases
    verbs:
      - get
      - list
      - watch
      - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: oncrd
    app.kubernetes.io/name: oncrd
  name: oncrd
  namespace: oncrd-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oncrd
subjects:
  - kind: ServiceAccount
    name: oncrd
    namespace: oncrd-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: oncrd
  namespace: oncrd-system
  labels:
    app.kubernetes.io/name: oncrd
    app.kubernetes.io/instance: oncrd
spec:
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: oncrd
      app.kubernetes.io/instance: oncrd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oncrd
        app.kubernetes.io/instance: oncrd
    spec:
      serviceAccountName: oncrd
      terminationGracePeriodSeconds: 40
      enableServiceLinks: false
      securityContext:
        runAsGroup: 1000
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: oncrd
          image: oncrd:0.4.0
          imagePullPolicy: IfNotPresent
          args:
            - --health-probe-bind-address=:8081
            - --graceful-shutdown-timeout=30s
            - --leader-elect
            - --leader-election-id=oncrd
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
          ports:
            - name: probes
              containerPort: 8081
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
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
