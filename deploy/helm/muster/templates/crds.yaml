{{- /* Not in crds/, which Helm never upgrades. Deleting a CRD would delete its objects, so they are kept. */}}
{{- if .Values.crds }}
{{- range include "muster.examples" (list . "crds" "CustomResourceDefinition") | fromJsonArray }}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
