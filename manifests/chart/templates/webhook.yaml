{{- if and (include "oncrd.enabled" .) .Values.webhook.enabled -}}
apiVersion: v1
kind: Service
{{ include "oncrd.metadata" (list . (include "oncrd.webhookService" .)) }}
spec:
  {{- if .Values.webhook.publishNotReadyAddresses }}
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- include "oncrd.labels" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
{{- end }}
