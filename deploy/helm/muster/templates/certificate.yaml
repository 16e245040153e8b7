{{- /* The chart's own certificate, and the webhook that must trust it: one file, so that it is made only once. */}}
{{- $name := include "muster.name" . }}
{{- $secret := print $name "-certificate" }}
{{- $data := dict }}
{{- if or (not (or .Values.tls .Values.trustedProxies)) (and (kindIs "map" .Values.webhook) (not .Values.webhook.certFile)) }}
  {{- $hosts := list (printf "%s.%s.svc" $name .Release.Namespace) (printf "%s-webhook.%s.svc" $name .Release.Namespace) "localhost" }}
  {{- $addresses := list "127.0.0.1" }}
  {{- with .Values.advertise }}
    {{- $host := (urlParse .).hostname }}
    {{- if regexMatch "^[0-9.]+$|:" $host }}
      {{- $addresses = append $addresses $host | uniq }}
    {{- else }}
      {{- $hosts = append $hosts $host | uniq }}
    {{- end }}
  {{- end }}
  {{- $names := concat $hosts $addresses | join "," }}
  {{- $found := lookup "v1" "Secret" .Release.Namespace $secret }}
  {{- $data = $found.data | default dict }}
  {{- if ne (dig "metadata" "annotations" "muster.dev/names" "" $found) $names }}
    {{- $authority := genCA "Muster's own authority" 3650 }}
    {{- $pair := genSignedCert "Muster" $addresses $hosts 3650 $authority }}
    {{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
  {{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "muster.metadata" (list . "-certificate") | nindent 2 }}
  annotations:
    muster.dev/names: {{ $names | quote }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}

{{- if kindIs "map" .Values.webhook }}
{{- $client := dict "service" (dict "name" (print $name "-webhook") "namespace" .Release.Namespace "path" "/mutate") }}
{{- with ternary (get $data "ca.crt") (b64enc .Values.admission.caBundle) (empty .Values.webhook.certFile) }}
  {{- $_ := set $client "caBundle" . }}
{{- end }}
{{- $webhooks := (include "muster.examples" (list . "webhook" "MutatingWebhookConfiguration") | fromJsonArray | first).webhooks }}
{{- range $webhooks }}
  {{- $_ := set . "clientConfig" $client }}
  {{- $spared := first .namespaceSelector.matchExpressions }}
  {{- $_ = set $spared "values" (append (without $spared.values "muster") $.Release.Namespace) }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
  {{- with .Values.admission.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  {{- toYaml $webhooks | nindent 2 }}
{{- end }}
