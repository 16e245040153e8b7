apiVersion: v1
kind: Service
metadata:
  {{- include "muster.metadata" (list .) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    - name: api
      port: {{ include "muster.port" .Values.listen }}
      targetPort: api
{{- if kindIs "map" .Values.webhook }}
---
# Apart, so that a load balancer for the API does not expose it.
apiVersion: v1
kind: Service
metadata:
  {{- include "muster.metadata" (list . "-webhook") | nindent 2 }}
spec:
  selector:
    {{- include "muster.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
{{- end }}
