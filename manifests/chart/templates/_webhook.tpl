{{- define "oncrd.webhookService" -}}
{{ (.Values.build).webhookService | default (printf "%s-webhook" (include "oncrd.name" .)) | splitList "/" | last }}
{{- end }}

{{/* The name under which the operator looks for both configurations. */}}
{{- define "oncrd.webhookConfiguration" -}}
{{ include "oncrd.webhookService" . }}.{{ .Release.Namespace }}
{{- end }}

{{/* Whether anything is registered that needs a caBundle. */}}
{{- define "oncrd.registersWebhooks" -}}
{{- with .Values.webhook }}
{{- if and .enabled (or .validating .mutating .extraValidating .extraMutating .convertedCRDs) }}true{{ end }}
{{- end }}
{{- end }}

{{/* The Secret in which the operator keeps its own certificate, if it does. */}}
{{- define "oncrd.keptSecret" -}}
{{- if and (include "oncrd.registersWebhooks" .) (not .Values.webhook.certificateSecret) }}
{{- include "oncrd.webhookService" . }}-cert
{{- end }}
{{- end }}

{{/* The Secret that is mounted in the pod, if one is. */}}
{{- define "oncrd.mountedSecret" -}}
{{- if .Values.webhook.enabled }}{{ .Values.webhook.certificateSecret | default "" }}{{ end }}
{{- end }}

{{/* What keeping each caBundle right needs. */}}
{{- define "oncrd.caBundleRules" -}}
{{- with .Values.webhook.watchedConfigurations }}
- apiGroups: [admissionregistration.k8s.io]
  resources: {{ toJson . }}
  resourceNames: [{{ include "oncrd.webhookConfiguration" $ | quote }}]
  verbs: [get, list, watch, patch]
{{- end }}
{{- with .Values.webhook.convertedCRDs }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: {{ toJson . }}
  verbs: [get, list, watch, patch]
{{- end }}
{{- end }}
