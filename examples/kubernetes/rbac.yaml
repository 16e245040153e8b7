# An account for Muster, with the least that it needs of a cluster:
#   kubectl apply -f rbac.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: muster
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: muster
  namespace: muster
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster
rules:
  # Patching is for `muster node label`, `drain` and `restore`.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch]
  # Placement rules look at these.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  # Preemption spares the pods that a budget shields, where there is a choice.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, get, create, delete]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # A pod that waits says why in a condition.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Patching tells a provisioner which node a volume is for.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch, get, create, patch, delete]
  # A gang's tasks find each other through a headless service.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, get, create, delete]
  # The kubelet tells of a failed mount only in an Event.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: muster
subjects:
  - kind: ServiceAccount
    name: muster
    namespace: muster
