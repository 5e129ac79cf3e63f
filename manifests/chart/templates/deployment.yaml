{{- if include "oncrd.enabled" . }}
{{- include "oncrd.check" . -}}
apiVersion: apps/v1
kind: Deployment
{{ include "oncrd.metadata" (list . (include "oncrd.name" .)) }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.leaderElection.enabled }}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    {{- else }}
    {{- /* No Lease keeps the old pod and the new one apart. */}}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "oncrd.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "oncrd.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "oncrd.serviceAccount" . | quote }}
      terminationGracePeriodSeconds: {{ include "oncrd.terminationGracePeriodSeconds" . }}
      {{- /* A Service named oncrd-* would add ONCRD_* variables, which is where flags are read from. */}}
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- $ours := dict "matchLabels" (include "oncrd.labels" $ | fromYaml) }}
        {{- range . }}
        {{- /* Without a selector, a constraint counts no pod and so spreads none. */}}
        - {{ set (deepCopy .) "labelSelector" (.labelSelector | default $ours) | toYaml | nindent 10 }}
        {{- end }}
      {{- end }}
      containers:
        - name: oncrd
          image: {{ include "oncrd.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --health-probe-bind-address=:8081
            - --graceful-shutdown-timeout={{ .Values.gracefulShutdownTimeout }}
            {{- if .Values.leaderElection.enabled }}
            - --leader-elect
            - {{ printf "--leader-election-id=%s" (include "oncrd.lease" .) | quote }}
            {{- end }}
            {{- range .Values.namespaces }}
            - {{ required "namespaces has an empty entry" . | printf "--namespace=%s" | quote }}
            {{- end }}
            {{- range (.Values.build).disabled }}
            - {{ printf "--disable=%s" . | quote }}
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - --metrics-bind-address=:{{ .Values.metrics.port }}
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - --webhook-bind-address=:{{ .Values.webhook.port }}
            {{- with include "oncrd.keptSecret" . }}
            - --webhook-cert-secret={{ . }}
            - --webhook-service={{ $.Release.Namespace }}/{{ include "oncrd.webhookService" $ }}
            {{- else }}
            - --webhook-cert-dir=/etc/oncrd/webhook
            {{- end }}
            {{- else if (.Values.build).disabled }}
            {{- /* A disabled webhook would still be served, and the pod has no certificate for it. */}}
            - --webhook-bind-address=0
            {{- end }}
            {{- with .Values.members.secretSelector }}
            - {{ printf "--member-secret-selector=%s" . | quote }}
            {{- end }}
            {{- range .Values.members.secretNamespaces }}
            - {{ required "members.secretNamespaces has an empty entry" . | printf "--member-secret-namespace=%s" | quote }}
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: probes
              containerPort: 8081
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - name: webhook
              containerPort: {{ .Values.webhook.port }}
            {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            {{- if include "oncrd.mountedSecret" . }}
            - name: webhook-certificate
              mountPath: /etc/oncrd/webhook
              readOnly: true
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        {{- with include "oncrd.mountedSecret" . }}
        - name: webhook-certificate
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
