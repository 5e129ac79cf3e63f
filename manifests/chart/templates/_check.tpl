{{/* Refuses values that contradict each other. values.schema.json checks each one alone. */}}
{{- define "oncrd.check" }}
{{- if and (gt (int .Values.replicas) 1) (not .Values.leaderElection.enabled) }}
{{- fail "Without leader election every replica would reconcile at once. Set replicas to 1, or leaderElection.enabled to true." }}
{{- end }}
{{- if and .Values.members.secretNamespaces (not .Values.members.secretSelector) }}
{{- fail "members.secretNamespaces needs members.secretSelector, the labels of the Secrets." }}
{{- end }}
{{- if and (eq (toString (.Values.serviceAccount).create) "false") (not .Values.serviceAccount.name) }}
{{- fail "With serviceAccount.create false, set serviceAccount.name to the account that exists." }}
{{- end }}
{{- range $label, $_ := include "oncrd.labels" . | fromYaml }}
{{- if hasKey ($.Values.podLabels | default dict) $label }}
{{- fail (printf "podLabels cannot set %s, by which the Deployment finds its pods. Remove it." $label) }}
{{- end }}
{{- end }}
{{- with .Values.build }}
{{- if and $.Values.namespaces (not .namespaced) }}
{{- fail "namespaces is set, but the rights were built for the whole cluster. Give --namespace to oncrd build." }}
{{- end }}
{{- if and .namespaced (not $.Values.namespaces) }}
{{- fail "namespaces is empty, but the rights were built for chosen namespaces. Run oncrd build without --namespace." }}
{{- end }}
{{- range $.Values.args }}
{{- if regexMatch "^--(namespace|leader-elect|leader-election-(id|namespace)|member-secret-(selector|namespace))(=|$)" . }}
{{- fail (printf "args has %s, for which the chart would grant no rights. Use namespaces, leaderElection or members." (splitList "=" . | first)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
