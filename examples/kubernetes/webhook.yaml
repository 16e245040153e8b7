# Has the API server call Muster's admission webhook, which `webhook` in the server's configuration turns on.
# It assumes that the server runs in the namespace "muster", in a pod with the label below, listening on port 9443.
# Put the authority of its certificate in each `caBundle`, or let cert-manager do so.
apiVersion: v1
kind: Service
metadata:
  name: muster-webhook
  namespace: muster
spec:
  selector:
    app.kubernetes.io/name: muster
  ports:
    - port: 443
      targetPort: 9443
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: muster
webhooks:
  - name: pods.muster.dev
    clientConfig:
      service: { name: muster-webhook, namespace: muster, path: /mutate }
    admissionReviewVersions: [v1]
    sideEffects: None
    # While Muster is down, pods are created as they were written.
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease, muster]
    objectSelector:
      matchExpressions:
        - { key: muster.dev/installation, operator: DoesNotExist }
        - { key: app.kubernetes.io/name, operator: NotIn, values: [muster] }
    rules:
      - { operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods] }

  - name: jobs.muster.dev
    clientConfig:
      service: { name: muster-webhook, namespace: muster, path: /mutate }
    admissionReviewVersions: [v1]
    sideEffects: None
    # As with Kueue. One that is not suspended, and got in while Muster is down, would run outside its queue.
    failurePolicy: Fail
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease, muster]
    objectSelector:
      matchExpressions:
        - { key: kueue.x-k8s.io/queue-name, operator: Exists }
    matchConditions:
      - name: is-not-suspended
        expression: >-
          !((has(object.spec.suspend) && object.spec.suspend) ||
          (has(object.spec.runPolicy) && has(object.spec.runPolicy.suspend) && object.spec.runPolicy.suspend))
    rules:
      - operations: [CREATE]
        apiVersions: ["*"]
        apiGroups: &groups
          - batch
          - jobset.x-k8s.io
          - leaderworkerset.x-k8s.io
          - kubeflow.org
          - trainer.kubeflow.org
          - batch.paddlepaddle.org
          - sparkoperator.k8s.io
          - ray.io
          - batch.volcano.sh
          - argoproj.io
          - workload.codeflare.dev
        resources: &kinds
          - jobs
          - cronjobs
          - jobsets
          - leaderworkersets
          - trainjobs
          - pytorchjobs
          - tfjobs
          - mpijobs
          - paddlejobs
          - xgboostjobs
          - jaxjobs
          - sparkapplications
          - scheduledsparkapplications
          - rayjobs
          - rayclusters
          - rayservices
          - raycronjobs
          - workflows
          - cronworkflows
          - appwrappers

  - name: suspended-jobs.muster.dev
    clientConfig:
      service: { name: muster-webhook, namespace: muster, path: /mutate }
    admissionReviewVersions: [v1]
    sideEffects: None
    # One that is made while Muster is down waits. Muster then has it sent here again, by an empty update.
    failurePolicy: Ignore
    timeoutSeconds: 3
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease, muster]
    objectSelector:
      matchExpressions:
        - { key: kueue.x-k8s.io/queue-name, operator: Exists }
    matchConditions:
      - name: is-suspended
        expression: >-
          (has(object.spec.suspend) && object.spec.suspend) ||
          (has(object.spec.runPolicy) && has(object.spec.runPolicy.suspend) && object.spec.runPolicy.suspend)
      - name: is-as-it-was-made
        expression: oldObject == null || oldObject.metadata.generation == 1
    rules:
      - { operations: [CREATE, UPDATE], apiVersions: ["*"], apiGroups: *groups, resources: *kinds }
