{{- if include "oncrd.enabled" . }}
{{- if ne (toString (.Values.serviceAccount).create) "false" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "oncrd.metadata" (list . (include "oncrd.serviceAccount" .)) }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- include "oncrd.grant" (dict "root" . "name" (include "oncrd.name" .) "namespace" .Release.Namespace "rules" (include "oncrd.processRules" . | fromYamlArray)) }}

{{- /* These live outside the release's namespace, where another release may have the same name. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "oncrd.name" .) }}
{{- $rules := concat (.Values.rbac.rules | default list) (.Values.rbac.extraRules | default list) }}
{{- $clusterRules := .Values.rbac.clusterRules | default list }}
{{- if not .Values.namespaces }}
{{- $clusterRules = concat $rules $clusterRules }}
{{- else if $rules }}
{{- range uniq .Values.namespaces }}
{{- include "oncrd.grant" (dict "root" $ "name" $name "namespace" . "rules" $rules) }}
{{- end }}
{{- end }}
{{- if include "oncrd.keptSecret" . }}
{{- $clusterRules = concat $clusterRules (include "oncrd.caBundleRules" . | fromYamlArray) }}
{{- end }}
{{- with $clusterRules }}
{{- include "oncrd.grant" (dict "root" $ "name" $name "rules" .) }}
{{- end }}
{{- range .Values.members.secretNamespaces | default list | uniq }}
{{- include "oncrd.grant" (dict "root" $ "name" (printf "%s:member-secrets" $name) "namespace" . "rules" (include "oncrd.memberSecretRules" $ | fromYamlArray)) }}
{{- end }}
{{- end }}
