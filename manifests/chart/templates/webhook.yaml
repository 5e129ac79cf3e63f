{{- if and (include "oncrd.enabled" .) .Values.webhook.enabled }}
{{- $name := include "oncrd.webhookService" . -}}
apiVersion: v1
kind: Service
{{ include "oncrd.metadata" (list . $name) }}
spec:
  {{- if ne (toString .Values.webhook.publishNotReadyAddresses) "false" }}
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- include "oncrd.labels" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
{{- if not (or .Values.webhook.certificateSecret (include "oncrd.keptSecret" .)) }}
---
apiVersion: v1
kind: Secret
{{ include "oncrd.metadata" (list . $name) }}
type: kubernetes.io/tls
data:
  {{- /* A new CA at each upgrade would break every caBundle that holds the old one. */}}
  {{- with lookup "v1" "Secret" .Release.Namespace $name }}
  {{- toYaml .data | nindent 2 }}
  {{- else }}
  {{- $ca := genCA $name 3650 }}
  {{- $certificate := genSignedCert $name nil (list (printf "%s.%s.svc" $name .Release.Namespace)) 3650 $ca }}
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
  {{- end }}
{{- end }}
{{- end }}
