# Any setting of `muster serve --config` is a value here too, with the same name and form: advertise, tls, oidc,
# trustedProxies, database, retention, webhook, queues and the rest. See docs/install.md.
#
# Where a setting names a file, secrets/NAME/KEY is that key of the Secret NAME, which the chart then mounts:
#   databasePasswordFile: secrets/muster-database/password

listen: 0.0.0.0:7420
schedulerNames: [muster]

# The options of the cluster that the chart is installed in, which Muster calls "kubernetes".
clusterOptions:
  # Where jobs run unless their queue names a namespace. A job can read the Secrets there.
  namespace: default

image:
  # Built from the Dockerfile.
  repository: muster
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs PostgreSQL.
replicas: 1

persistence:
  # With SQLite: the volume that holds the database and the blob store. Uninstalling keeps it.
  size: 20Gi
  storageClassName: ""
  existingClaim: ""
  # With PostgreSQL and no blobStore: a ReadWriteMany claim for jobs' files and the logs of pods that are gone. With
  # neither, jobs with files or outputs are refused, and those logs go with the replica.
  logsClaim: ""

service:
  type: ClusterIP
  annotations: {}

# Of the MutatingWebhookConfiguration, which is made when `webhook` is set. With a certificate of your own, give its
# authority in PEM, or an annotation that has it injected.
admission:
  caBundle: ""
  annotations: {}

# False if something else manages them.
crds: true
# Optional permissions to go without: objects, operators, ssh, swarms.
withoutRoles: []

resources:
  requests: { cpu: 500m, memory: 512Mi }
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise each start would open the private files to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
env: []
volumes: []
volumeMounts: []
