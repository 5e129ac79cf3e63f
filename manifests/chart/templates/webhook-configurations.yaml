{{- if and (include "oncrd.enabled" .) .Values.webhook.enabled }}
{{- $byName := "kubernetes.io/metadata.name" }}
{{- $caBundle := include "oncrd.caBundle" . }}
{{- include "oncrd.checkOwnCertificate" . }}
{{- range $type := list "Mutating" "Validating" }}
{{- with concat (get $.Values.webhook (lower $type) | default list) (get $.Values.webhook (print "extra" $type) | default list) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $type }}WebhookConfiguration
metadata:
  name: {{ include "oncrd.webhookConfiguration" $ | quote }}
  labels:
    {{- include "oncrd.labels" $ | nindent 4 }}
  {{- with $.Values.webhook.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  {{- range . }}
  {{- $entry := omit (deepCopy .) "path" "skipOwnNamespace" }}
  {{- $service := dict "namespace" $.Release.Namespace "name" (include "oncrd.webhookService" $) "port" 443 "path" .path }}
  {{- /* An upgrade leaves alone a field that the chart never set, so the operator's caBundle stays. */}}
  {{- $_ := set $entry "clientConfig" (dict "service" $service) }}
  {{- with $caBundle }}{{ $_ := set $entry.clientConfig "caBundle" . }}{{ end }}
  {{- $selector := $entry.namespaceSelector | default dict }}
  {{- $terms := $selector.matchExpressions | default list }}
  {{- if .skipOwnNamespace }}
  {{- $terms = append $terms (dict "key" $byName "operator" "NotIn" "values" (list $.Release.Namespace)) }}
  {{- end }}
  {{- with $.Values.namespaces }}
  {{- $terms = append $terms (dict "key" $byName "operator" "In" "values" (uniq .)) }}
  {{- end }}
  {{- if $terms }}{{ $_ := set $entry "namespaceSelector" (set $selector "matchExpressions" $terms) }}{{ end }}
  {{- list $entry | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
