{{- define "muster.name" -}}
{{ ternary .Release.Name (print .Release.Name "-muster") (contains "muster" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "muster.selector" -}}
app.kubernetes.io/name: muster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "muster.labels" -}}
{{ include "muster.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes the root, and what to add to the name. */}}
{{- define "muster.metadata" -}}
{{- $root := first . -}}
name: {{ include "muster.name" $root }}{{ rest . | join "" }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "muster.labels" $root | nindent 2 }}
{{- end }}

{{/* Takes HOST:PORT. */}}
{{- define "muster.port" -}}
{{ regexFind "[0-9]+$" . }}
{{- end }}

{{/* The Service, as pods reach it. */}}
{{- define "muster.serviceUrl" -}}
{{- $scheme := ternary "http" "https" (and (empty .Values.tls) (not (empty .Values.trustedProxies))) -}}
{{ $scheme }}://{{ include "muster.name" . }}.{{ .Release.Namespace }}.svc:{{ include "muster.port" .Values.listen }}
{{- end }}

{{/* The objects of one kind in one of files/, which are links to examples/kubernetes, as a JSON list. */}}
{{- define "muster.examples" -}}
{{- $root := index . 0 }}
{{- $file := printf "files/%s.yaml" (index . 1) }}
{{- $kind := index . 2 }}
{{- $found := list }}
{{- range regexSplit "(?m)^---\\r?$" ($root.Files.Get $file) -1 }}
  {{- $object := fromYaml . }}
  {{- if eq ($object.kind | default "") $kind }}
    {{- $found = append $found $object }}
  {{- end }}
{{- end }}
{{- if not $found }}
  {{- fail (printf "%s has no %s; it is a link, so install from a whole clone or from `helm package`" $file $kind) }}
{{- end }}
{{- toJson $found }}
{{- end }}
