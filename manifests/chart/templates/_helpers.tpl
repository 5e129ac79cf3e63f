{{/*
`helm upgrade --reuse-values` keeps an older chart's defaults, so a value that was added later may be missing.
That is why such values are read as (.Values.a).b, and are on unless they are false.
*/}}
{{- define "oncrd.enabled" -}}
{{ if ne (toString .Values.enabled) "false" }}true{{ end }}
{{- end }}

{{- define "oncrd.name" -}}
{{ .Values.fullnameOverride | default .Release.Name }}
{{- end }}

{{- define "oncrd.serviceAccount" -}}
{{ (.Values.serviceAccount).name | default (include "oncrd.name" .) }}
{{- end }}

{{- define "oncrd.labels" -}}
app.kubernetes.io/name: oncrd
app.kubernetes.io/instance: {{ include "oncrd.name" . | quote }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes (list ROOT NAME). */}}
{{- define "oncrd.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ last . | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "oncrd.labels" $root | nindent 4 }}
{{- end }}

{{- define "oncrd.image" -}}
{{- if kindIs "float64" .Values.image.tag }}
{{- fail "image.tag was read as a number, which turns 1.10 into 1.1. Put it in quotes." }}
{{- end }}
{{- .Values.image.repository }}
{{- with .Values.image.digest }}@{{ . }}{{ else }}:{{ toString .Values.image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{- define "oncrd.lease" -}}
{{ .Values.leaderElection.id | default (include "oncrd.name" .) }}
{{- end }}

{{/* The margin lets the process give up on its controllers, release the Lease and say why before it is killed. */}}
{{- define "oncrd.terminationGracePeriodSeconds" -}}
{{- $timeout := .Values.gracefulShutdownTimeout }}
{{- $part := `\d+(\.\d+)?(ms|s|m|h)` }}
{{- if not (regexMatch (printf "^(%s)+$" $part) $timeout) }}
{{- fail (printf "gracefulShutdownTimeout must be a duration such as 30s or 1m30s, not %q" $timeout) }}
{{- end }}
{{- $secondsIn := dict "ms" 0.001 "s" 1 "m" 60 "h" 3600 }}
{{- $seconds := 10 }}
{{- range regexFindAll $part $timeout -1 }}
{{- $seconds = addf $seconds (mulf (regexFind `[\d.]+` .) (get $secondsIn (regexFind `[a-z]+` .))) }}
{{- end }}
{{- ceil $seconds | int }}
{{- end }}

{{/* A role and its binding to the service account. Takes root, name, rules and, for a Role, namespace. */}}
{{- define "oncrd.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "oncrd.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "oncrd.serviceAccount" .root | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{/* What the process needs in its own namespace, whichever controllers it runs. */}}
{{- define "oncrd.processRules" -}}
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- if and .Values.leaderElection.enabled .Values.rbac.replicaLeases }}
{{- /* Their names are random. */}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, delete]
{{- else if .Values.leaderElection.enabled }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "oncrd.lease" . | quote }}]
  verbs: [get, list, watch, update]
{{- end }}
{{- with include "oncrd.keptSecret" . }}
{{- /* It is made by an apply, for which even create can be limited to a name. */}}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ quote . }}]
  verbs: [get, list, watch, create, patch]
{{- end }}
{{- if .Values.members.secretSelector }}
{{ include "oncrd.memberSecretRules" . }}
{{- end }}
{{- end }}

{{- define "oncrd.memberSecretRules" -}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
{{- end }}
