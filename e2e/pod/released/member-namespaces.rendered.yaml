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
  name: home:mine:member-secrets
  namespace: fleet
rules:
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
  name: home:mine:member-secrets
  namespace: fleet
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "home:mine:member-secrets"
subjects:
  - kind: ServiceAccount
    name: "mine"
    namespace: "home"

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
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: oncrd
      app.kubernetes.io/instance: "mine"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: oncrd
        app.kubernetes.io/instance: "mine"
    spec:
      serviceAccountName: "mine"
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
          image: "oncrd:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --health-probe-bind-address=:8081
            - --graceful-shutdown-timeout=30s
            - --webhook-bind-address=:9443
            - --webhook-cert-dir=/etc/oncrd/webhook
            - "--member-secret-selector=member=true"
            - "--member-secret-namespace=fleet"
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
            - name: webhook
              containerPort: 9443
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
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            - name: webhook-certificate
              mountPath: /etc/oncrd/webhook
              readOnly: true
      volumes:
        - name: tmp
          emptyDir: {}
        - name: webhook-certificate
          secret:
            secretName: "issued"
