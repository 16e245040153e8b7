{{- $name := include "muster.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "muster.metadata" (list .) | nindent 2 }}
{{- $roles := include "muster.examples" (list . "rbac" "ClusterRole") | fromJsonArray }}

{{- /* The example lists the usual scheduler names, and here they are known. */}}
{{- $leases := list }}
{{- range .Values.schedulerNames }}
  {{- $leases = append $leases (print "muster-" .) }}
{{- end }}
{{- range include "muster.examples" (list . "rbac" "Role") | fromJsonArray }}
  {{- $_ := set .metadata "namespace" ($.Values.clusterOptions.leaseNamespace | default .metadata.namespace) }}
  {{- range .rules }}
    {{- if .resourceNames }}{{ $_ = set . "resourceNames" $leases }}{{ end }}
  {{- end }}
  {{- $roles = append $roles . }}
{{- end }}

{{- range $roles }}
{{- $suffix := trimPrefix "muster" .metadata.name }}
{{- if not (has (trimPrefix "-" $suffix) $.Values.withoutRoles) }}
{{- $metadata := merge (dict "name" (print $name $suffix) "labels" (include "muster.labels" $ | fromYaml)) .metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
