{{- if and (include "oncrd.enabled" .) (.Values.podDisruptionBudget).enabled }}
{{- $limit := dict }}
{{- range $field, $value := pick .Values.podDisruptionBudget "minAvailable" "maxUnavailable" }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $limit $field $value }}{{ end }}
{{- end }}
{{- if gt (len $limit) 1 }}
{{- fail "podDisruptionBudget takes minAvailable or maxUnavailable. Remove one of them." }}
{{- end -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "oncrd.metadata" (list . (include "oncrd.name" .)) }}
spec:
  {{- $limit | default (dict "maxUnavailable" 1) | toYaml | nindent 2 }}
  {{- /* A pod that never becomes ready must not hold up a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "oncrd.labels" . | nindent 6 }}
{{- end }}
