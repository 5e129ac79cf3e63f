{{/*
What a certificate of the user's needs in a release that has had another. These read the cluster, so under
`helm template` they find nothing.
*/}}

{{/* The CAs, in PEM, of the certificate that the operator kept before, for as long as its Secret exists. */}}
{{- define "oncrd.formerCAs" -}}
{{- $name := printf "%s-cert" (include "oncrd.webhookService" .) }}
{{- if and .Values.webhook.certificateSecret (ne .Values.webhook.certificateSecret $name) }}
{{- lookup "v1" "Secret" .Release.Namespace $name | dig "data" "ca.crt" "" | b64dec }}
{{- end }}
{{- end }}

{{/* The configurations' caBundle, if the chart sets it. The old pods answer until the rollout ends, so it has their CAs too. */}}
{{- define "oncrd.caBundle" -}}
{{- if .Values.webhook.caBundle }}
{{- list .Values.webhook.caBundle (include "oncrd.formerCAs" .) | compact | join "\n" | b64enc }}
{{- end }}
{{- end }}

{{/* Helm changes the Deployment first, so a caBundle that stayed as it is would leave pods that nothing trusts. */}}
{{- define "oncrd.checkOwnCertificate" }}
{{- with print (include "oncrd.untrustedConversions" .) (include "oncrd.foreignCaBundles" .) }}
{{- fail (print "The API server would not trust webhook.certificateSecret, so nothing was changed. Do this first, and upgrade again:" .) }}
{{- end }}
{{- end }}

{{/* The steps for CRDs that trust only the operator's certificate. The chart does not write CRDs. */}}
{{- define "oncrd.untrustedConversions" }}
{{- with $former := include "oncrd.formerCAs" . }}
{{- range $name := $.Values.webhook.convertedCRDs }}
{{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- if eq (dig "spec" "conversion" "webhook" "clientConfig" "caBundle" "" $crd | b64dec) $former }}
{{- with include "oncrd.caBundle" $ }}
{{- $patch := dict "spec" (dict "conversion" (dict "webhook" (dict "clientConfig" (dict "caBundle" .)))) }}
Stop the operator from writing the caBundle of {{ $name }}, and add your CA there.
  kubectl annotate secret {{ include "oncrd.webhookService" $ }}-cert --namespace {{ $.Release.Namespace }} oncrd.dev/webhook-service-
  kubectl patch crd {{ $name }} --type merge -p '{{ toJson $patch }}'
{{- else }}
Give the CRD {{ $name }} the annotation cert-manager.io/inject-ca-from, or set webhook.caBundle to your CA.
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The steps for configurations whose caBundle another field manager owns. Helm 4 applies server-side, and would conflict. */}}
{{- define "oncrd.foreignCaBundles" }}
{{- $name := include "oncrd.webhookConfiguration" . }}
{{- with $wanted := include "oncrd.caBundle" . }}
{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
{{- $live := lookup "admissionregistration.k8s.io/v1" $kind "" $name }}
{{- $differs := false }}
{{- range $live.webhooks }}{{ $differs = or $differs (ne (dig "clientConfig" "caBundle" $wanted .) $wanted) }}{{ end }}
{{- $patch := list }}
{{- range $index, $entry := dig "metadata" "managedFields" list $live }}
{{- $fields := toJson $entry.fieldsV1 }}
{{- /* The name of the chart's own manager depends on what runs Helm, but only that manager has set sideEffects. */}}
{{- if and (contains "f:caBundle" $fields) (not (contains "f:sideEffects" $fields)) }}
{{- $path := printf "/metadata/managedFields/%d" $index }}
{{- /* The last entry is removed first, so that the others keep their places. */}}
{{- $patch = concat (list (dict "op" "test" "path" (print $path "/manager") "value" $entry.manager) (dict "op" "remove" "path" $path)) $patch }}
{{- end }}
{{- end }}
{{- if and $differs $patch }}
Take the caBundle of the {{ $kind }} from the field manager that owns it.
  kubectl patch {{ lower $kind }} {{ $name }} --type json -p '{{ toJson $patch }}'
{{- end }}
{{- end }}
{{- end }}
{{- end }}
