{{- if .Values.metrics.enabled -}}
apiVersion: v1
kind: Service
{{ include "oncrd.metadata" (list . (printf "%s-metrics" .Release.Name)) }}
spec:
  selector:
    {{- include "oncrd.labels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: metrics
{{- end }}
