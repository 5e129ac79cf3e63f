{{- if and (include "oncrd.enabled" .) .Values.metrics.enabled -}}
apiVersion: v1
kind: Service
{{ include "oncrd.metadata" (list . (printf "%s-metrics" (include "oncrd.name" .))) }}
spec:
  selector:
    {{- include "oncrd.labels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: metrics
{{- end }}
