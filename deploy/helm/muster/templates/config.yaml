{{- include "muster.check" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "muster.metadata" (list .) | nindent 2 }}
data:
  config.yaml: |
    {{- include "muster.config" . | fromJson | toPrettyJson | nindent 4 }}
