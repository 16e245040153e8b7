{{- $name := include "muster.name" . }}
{{- $config := include "muster.config" . | fromJson }}
{{- $isPostgres := or .Values.database .Values.databaseFile }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty $config.tls) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "muster.metadata" (list .) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $isPostgres }}
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "muster.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "muster.labels" . | nindent 8 }}
      annotations:
        # The server reads its configuration only at the start.
        muster.dev/config: {{ toJson $config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- if $isPostgres }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "muster.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: muster
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/muster/config.yaml]
          env:
            - { name: MUSTER_HOME, value: /var/lib/muster }
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: api, containerPort: {{ include "muster.port" $config.listen }} }
            {{- with $config.webhook }}
            - { name: webhook, containerPort: {{ include "muster.port" .listen }} }
            {{- end }}
            {{- with $config.metricsListen }}
            - { name: metrics, containerPort: {{ include "muster.port" . }} }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ $scheme }} }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          livenessProbe:
            httpGet: { path: /healthz, port: api, scheme: {{ $scheme }} }
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            {{- /* A server that is alone stays in its Service with a full disk, so that it can say what is wrong. */}}
            httpGet: { path: {{ ternary "/healthz" "/readyz" (empty $isPostgres) }}, port: api, scheme: {{ $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 4
          {{- if $isPostgres }}
          # It goes on answering until the Service has stopped sending to it.
          lifecycle:
            preStop:
              exec: { command: [sleep, "3"] }
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/muster, readOnly: true }
            - { name: home, mountPath: /var/lib/muster }
            - { name: tmp, mountPath: /tmp }
            {{- if and $isPostgres .Values.persistence.logsClaim }}
            - { name: logs, mountPath: /var/lib/muster/clusters }
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # A path in the configuration is relative to it, which is how secrets/NAME/KEY is found.
        - name: config
          projected:
            sources:
              - configMap: { name: {{ $name }} }
              {{- range $secret, $keys := include "muster.secrets" . | fromJson }}
              - secret:
                  name: {{ quote $secret }}
                  items:
                    {{- range $keys }}
                    - { key: {{ quote . }}, path: {{ printf "secrets/%s/%s" $secret . | quote }} }
                    {{- end }}
              {{- end }}
        - name: home
          {{- if $isPostgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: { claimName: {{ .Values.persistence.existingClaim | default $name | quote }} }
          {{- end }}
        - { name: tmp, emptyDir: {} }
        {{- if and $isPostgres .Values.persistence.logsClaim }}
        - name: logs
          persistentVolumeClaim: { claimName: {{ quote .Values.persistence.logsClaim }} }
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
