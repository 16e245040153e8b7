# Two of Kueue's ClusterQueues that lend to each other, and a LocalQueue:
#   muster convert kueue-queues.yaml
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: { name: any }
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: { name: vision }
spec:
  namespaceSelector: {}
  cohortName: research
  preemption: { reclaimWithinCohort: Any }
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{ name: any, resources: [{ name: cpu, nominalQuota: 16, borrowingLimit: 8 }] }]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: { name: speech }
spec:
  namespaceSelector: {}
  cohortName: research
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{ name: any, resources: [{ name: cpu, nominalQuota: 24 }] }]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: { name: training, namespace: vision }
spec: { clusterQueue: vision }
