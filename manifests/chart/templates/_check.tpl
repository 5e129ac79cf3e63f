{{/* Refuses values that are missing or contradict each other. values.schema.json checks each one alone. */}}
{{- define "oncrd.check" }}
{{- if not (kindIs "slice" .Values.rbac.rules) }}
{{- fail "rbac.rules is not set, and the chart cannot know what the image's controllers need. Pass -f build/values.yaml, which oncrd build writes, or the output of oncrd rbac --rules. For the image of the bundled controllers, pass -f manifests/bundled-values.yaml. To grant the controllers nothing, set rbac.rules to []." }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not .Values.leaderElection.enabled) }}
{{- fail "Without leader election every replica would reconcile at once. Set replicas to 1, or leaderElection.enabled to true." }}
{{- end }}
{{- if gt (len (.Values.namespaces | default list)) 500 }}
{{- fail "namespaces has more than 500 entries, which is the limit. Leave it empty to watch the whole cluster, or divide the namespaces among several operators." }}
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
{{- with .Values.webhook }}
{{- if and .enabled (not .certificateSecret) (not (include "oncrd.registersWebhooks" $)) }}
{{- $name := include "oncrd.webhookService" $ }}
{{- fail (printf "webhook.enabled is set, but the values register no webhook, so nothing would make the API server trust the operator's certificate. List your webhooks in webhook.extraValidating or webhook.extraMutating, or name a Secret of your own in webhook.certificateSecret. If this release has the Secret %s, you can keep that one: run \"kubectl annotate secret %s --namespace %s helm.sh/resource-policy=keep\", and then set webhook.certificateSecret to %s." $name $name $.Release.Namespace $name) }}
{{- end }}
{{- if and .enabled .certificateSecret (or .validating .mutating .extraValidating .extraMutating) (not (or .annotations .caBundle)) }}
{{- fail "The API server would not trust webhook.certificateSecret. Set webhook.caBundle, or put cert-manager.io/inject-ca-from in webhook.annotations." }}
{{- end }}
{{- if and (not .certificateSecret) (or .caBundle (keys (.annotations | default dict) | join " " | contains "cert-manager.io/inject-")) }}
{{- fail "webhook.caBundle and cert-manager's annotations are for a certificate of your own. Name its Secret in webhook.certificateSecret." }}
{{- end }}
{{- end }}
{{- with .Values.build }}
{{- if and .webhookService (ne (splitList "/" .webhookService | first) $.Release.Namespace) }}
{{- fail (printf "The CRDs were built for the Service %s, but the release is in %s. Install it there, or change --webhook-service of oncrd build." .webhookService $.Release.Namespace) }}
{{- end }}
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
