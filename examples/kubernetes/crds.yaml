# Muster's kinds of Kubernetes object, as `muster crds` prints them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobs.muster.dev
spec:
  group: muster.dev
  scope: Namespaced
  names:
    kind: Job
    plural: jobs
    singular: job
    shortNames:
      - mjob
    categories:
      - muster
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Queue
          jsonPath: .spec.queue
          type: string
        - name: State
          jsonPath: .status.state
          type: string
        - name: Reason
          jsonPath: .status.reason
          type: string
        - name: ID
          jsonPath: .status.id
          priority: 1
          type: string
        - name: Synced
          jsonPath: .status.conditions[?(@.type=="Synced")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Message
          jsonPath: .status.message
          priority: 1
          type: string
      schema:
        openAPIV3Schema:
          description: Work that waits in a queue, and runs to its end in this namespace
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - groups
              properties:
                queue:
                  type: string
                  default: default
                  pattern: ^[A-Za-z0-9][\w-]*(\.[A-Za-z0-9][\w-]*){0,15}$
                  maxLength: 128
                priority:
                  description: Higher goes first
                  type: integer
                  default: 0
                  minimum: -2147483648
                  maximum: 2147483647
                priorityClass:
                  description: A class in its cluster, which sets a priority that is left at 0
                  type: object
                  properties:
                    kind:
                      type: string
                      default: PriorityClass
                      enum:
                        - PriorityClass
                        - WorkloadPriorityClass
                    name:
                      description: "Default: the cluster's global default, if it has one"
                      type: string
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      maxLength: 253
                preemptOwn:
                  description: Lets its priority displace the same user's running jobs
                  type: boolean
                gang:
                  description: "Default: hard, or none for a sweep or with indexes"
                  type: string
                  enum:
                    - hard
                    - soft
                    - none
                gangTimeout:
                  description: "hard: fail after it. soft: start what fits (default 15m)"
                  x-kubernetes-preserve-unknown-fields: true
                parallelism:
                  description: "With gang none: at most this many tasks at once"
                  type: integer
                  minimum: 1
                matrix:
                  description: For each parameter, its values or ranges such as 1..3. A task runs for each combination
                  type: object
                  additionalProperties:
                    type: array
                    items:
                      type: string
                eachLine:
                  description: A task runs for each value, which is its parameter {line}
                  type: array
                  items:
                    type: string
                eachRow:
                  description: A task runs for each row, with a parameter for each column
                  type: array
                  items:
                    type: object
                    additionalProperties:
                      type: string
                indexes:
                  description: A task runs for each of these indexes, as in 1-8 or 2,5
                  x-kubernetes-preserve-unknown-fields: true
                timeLimit:
                  description: Of each attempt; in an array, of each task
                  x-kubernetes-preserve-unknown-fields: true
                onTimeLimit:
                  description: "requeue: it queues again, and spends no retry"
                  type: string
                  enum:
                    - fail
                    - requeue
                maxRequeues:
                  description: How often it queues again, at its time limit or by a policy (default 20)
                  type: integer
                  minimum: 1
                  maximum: 1000
                signal:
                  description: "SIGNAL@LEAD, such as USR1@60s: warns its tasks that long before their time limit"
                  type: string
                  maxLength: 64
                hangTimeout:
                  description: It is restarted once it prints nothing for this long
                  x-kubernetes-preserve-unknown-fields: true
                retries:
                  description: "Default: 0, and for hangs 3"
                  type: integer
                  minimum: 0
                  maximum: 1000
                policies:
                  description: What follows when a task fails or is evicted, if its group's do not say
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    required:
                      - action
                    properties:
                      event:
                        description: A task whose pod is deleted counts as evicted
                        type: string
                        default: failed
                        enum:
                          - failed
                          - evicted
                      exitCodes:
                        type: array
                        minItems: 1
                        maxItems: 255
                        items:
                          type: integer
                          minimum: 1
                          maximum: 255
                      reasons:
                        type: array
                        minItems: 1
                        maxItems: 5
                        items:
                          type: string
                          enum:
                            - Error
                            - OOMKilled
                            - Hung
                            - TimeLimit
                            - Lost
                      action:
                        description: "fail, retry and requeue act on the task of an array, or else on the gang. continue: the others go on"
                        type: string
                        enum:
                          - fail
                          - retry
                          - requeue
                          - restartTask
                          - restartGang
                          - failJob
                          - continue
                      counted:
                        description: "false: trying again spends no retry"
                        type: boolean
                      retries:
                        description: "Of retry and restartTask; default: the job's"
                        type: integer
                        minimum: 0
                        maximum: 1000
                      timeout:
                        description: The evicted task runs again alone, and the action is taken only if it has not started by then
                        x-kubernetes-preserve-unknown-fields: true
                notify:
                  description: The channels that are told of its start, its end and its troubles
                  type: array
                  maxItems: 16
                  items:
                    x-kubernetes-preserve-unknown-fields: true
                interactive:
                  description: Its command runs when a client attaches, and it ends with that
                  type: boolean
                gracePeriod:
                  description: Between SIGTERM and SIGKILL (default 30s)
                  x-kubernetes-preserve-unknown-fields: true
                pendingTtl:
                  description: How long a container may be stuck (default 5m)
                  x-kubernetes-preserve-unknown-fields: true
                ttl:
                  description: How long pods and volumes stay (default 10m; 24h if a retry may need them)
                  x-kubernetes-preserve-unknown-fields: true
                after:
                  type: array
                  maxItems: 10000
                  items:
                    x-kubernetes-preserve-unknown-fields: true
                held:
                  description: It starts out held, and none of its tasks starts until it is released
                  type: boolean
                clusters:
                  description: "Where it may run; default: its queue's clusters"
                  type: array
                  minItems: 1
                  items:
                    type: string
                    pattern: ^[A-Za-z0-9][\w.-]*$
                    maxLength: 128
                topology:
                  description: "Keeps its tasks in one domain of a level: always if required, else as far as it can"
                  type: object
                  required:
                    - key
                  properties:
                    key:
                      description: A level of the cluster's topology, such as rack or node, or any label of nodes
                      type: string
                      pattern: ^[A-Za-z0-9][\w./-]*$
                      maxLength: 317
                    required:
                      type: boolean
                      default: false
                inputs:
                  description: The outputs of earlier jobs that its tasks start with
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required:
                      - job
                    properties:
                      job:
                        x-kubernetes-preserve-unknown-fields: true
                      path:
                        description: "Default: all of its outputs"
                        x-kubernetes-preserve-unknown-fields: true
                      to:
                        description: "Where in the working directory; default: the same path"
                        x-kubernetes-preserve-unknown-fields: true
                outputs:
                  description: The files and folders that are saved when a task ends
                  type: array
                  maxItems: 32
                  items:
                    x-kubernetes-preserve-unknown-fields: true
                volumes:
                  description: Shared by its tasks, and kept across attempts
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    required:
                      - mountPath
                    properties:
                      name:
                        description: Of one that is made for the job
                        type: string
                        pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                        maxLength: 32
                      size:
                        x-kubernetes-preserve-unknown-fields: true
                      storageClass:
                        description: "Default: the cluster's"
                        type: string
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        maxLength: 253
                      accessMode:
                        description: "Default: ReadWriteMany if the job has several tasks"
                        type: string
                        enum:
                          - ReadWriteOnce
                          - ReadWriteMany
                      claim:
                        description: One that exists already. It is never deleted
                        type: string
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        maxLength: 253
                      mountPath:
                        type: string
                        pattern: ^\/[^\0:]+$
                        maxLength: 4096
                      readOnly:
                        type: boolean
                ssh:
                  description: Gives its tasks a key, made for this job, with which they log in to each other
                  type: object
                  properties:
                    path:
                      description: The folder for the key, in every container
                      type: string
                      default: /root/.ssh
                      pattern: ^\/[^\0:]+$
                      maxLength: 4096
                    port:
                      description: Where the tasks' sshd listens
                      type: integer
                      default: 22
                      minimum: 1
                      maximum: 65535
                completeWith:
                  description: A group, or several. Once the tasks of one have all succeeded, the others are stopped
                  x-kubernetes-preserve-unknown-fields: true
                minSuccess:
                  description: Once this many tasks have succeeded, the others are stopped
                  type: integer
                  minimum: 1
                  maximum: 1000000
                maxFailures:
                  description: The job still completes if no more tasks than this fail for good
                  type: integer
                  minimum: 0
                  maximum: 1000000
                runAll:
                  description: A gang with minReplicas starts all its tasks, even after one has completed
                  type: boolean
                groups:
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        default: main
                        pattern: ^[a-z]([a-z0-9-]*[a-z0-9])?$
                        maxLength: 32
                      replicas:
                        type: integer
                        default: 1
                        minimum: 1
                        maximum: 1000000
                      minReplicas:
                        description: Lower than replicas makes the gang elastic
                        type: integer
                        minimum: 1
                      image:
                        description: Needs a cluster that runs images
                        type: string
                        minLength: 1
                        maxLength: 1024
                      command:
                        description: The program and its arguments. No shell reads it
                        type: array
                        items:
                          x-kubernetes-preserve-unknown-fields: true
                      env:
                        description: A mapping, or a list of {name, value} as in a container
                        x-kubernetes-preserve-unknown-fields: true
                      workingDir:
                        x-kubernetes-preserve-unknown-fields: true
                      resources:
                        description: Of each task, by name or under requests and limits. Memory is also a limit; cpu is not, and defaults to 1
                        type: object
                        properties:
                          requests:
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          limits:
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-preserve-unknown-fields: true
                      gpuModels:
                        description: Allowed, best first. A gang stays on one
                        type: array
                        minItems: 1
                        maxItems: 16
                        items:
                          type: string
                          pattern: ^[A-Za-z0-9][\w .-]*$
                          maxLength: 128
                      nodeSelector:
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      podTemplate:
                        description: Any further fields of a Kubernetes pod
                        type: object
                        properties:
                          metadata:
                            type: object
                            properties:
                              labels:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                              annotations:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                          spec:
                            type: object
                            properties:
                              containers:
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                  properties:
                                    name:
                                      type: string
                                  x-kubernetes-preserve-unknown-fields: true
                              initContainers:
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                  properties:
                                    name:
                                      type: string
                                  x-kubernetes-preserve-unknown-fields: true
                              volumes:
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                  properties:
                                    name:
                                      type: string
                                  x-kubernetes-preserve-unknown-fields: true
                              resourceClaims:
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                  properties:
                                    name:
                                      type: string
                                  x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                      party:
                        description: "Who runs it, in a joint job; default: this installation"
                        type: string
                        pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                        maxLength: 63
                      inputs:
                        description: Datasets of its party, whose locations its tasks get
                        type: array
                        maxItems: 32
                        items:
                          type: string
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                          maxLength: 63
                      topology:
                        description: Keeps its tasks, or each sub-group of them, in one domain within the job's
                        type: object
                        properties:
                          name:
                            description: "Groups that give one name share their domain; default: the group's own"
                            type: string
                            pattern: ^[A-Za-z0-9][\w.-]*$
                            maxLength: 128
                          key:
                            description: A level of the cluster's topology, such as rack or node, or any label of nodes
                            type: string
                            pattern: ^[A-Za-z0-9][\w./-]*$
                            maxLength: 317
                          required:
                            description: "Default: false"
                            type: boolean
                          subGroups:
                            description: Each run of this many tasks, by index, stays in one domain of its key
                            type: object
                            required:
                              - size
                              - key
                            properties:
                              size:
                                type: integer
                                minimum: 1
                                maximum: 10000
                              key:
                                description: A level of the cluster's topology, such as rack or node, or any label of nodes
                                type: string
                                pattern: ^[A-Za-z0-9][\w./-]*$
                                maxLength: 317
                              required:
                                type: boolean
                                default: true
                      dependsOn:
                        description: Groups that must be ready before its tasks start
                        type: object
                        required:
                          - groups
                        properties:
                          groups:
                            type: array
                            minItems: 1
                            maxItems: 64
                            items:
                              type: string
                              maxLength: 32
                          condition:
                            description: Whether all of those groups must be ready, or one
                            type: string
                            default: all
                            enum:
                              - all
                              - any
                      policies:
                        description: What follows when one of its tasks fails or is evicted. The first match decides
                        type: array
                        maxItems: 32
                        items:
                          type: object
                          required:
                            - action
                          properties:
                            event:
                              description: A task whose pod is deleted counts as evicted
                              type: string
                              default: failed
                              enum:
                                - failed
                                - evicted
                            exitCodes:
                              type: array
                              minItems: 1
                              maxItems: 255
                              items:
                                type: integer
                                minimum: 1
                                maximum: 255
                            reasons:
                              type: array
                              minItems: 1
                              maxItems: 5
                              items:
                                type: string
                                enum:
                                  - Error
                                  - OOMKilled
                                  - Hung
                                  - TimeLimit
                                  - Lost
                            action:
                              description: "fail, retry and requeue act on the task of an array, or else on the gang. continue: the others go on"
                              type: string
                              enum:
                                - fail
                                - retry
                                - requeue
                                - restartTask
                                - restartGang
                                - failJob
                                - continue
                            counted:
                              description: "false: trying again spends no retry"
                              type: boolean
                            retries:
                              description: "Of retry and restartTask; default: the job's"
                              type: integer
                              minimum: 0
                              maximum: 1000
                            timeout:
                              description: The evicted task runs again alone, and the action is taken only if it has not started by then
                              x-kubernetes-preserve-unknown-fields: true
                      maxFailures:
                        description: How many of the job's maxFailures may be in this group
                        type: integer
                        minimum: 0
                        maximum: 1000000
                      args:
                        description: Added to command, or with none to the image's
                        type: array
                        items:
                          x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                state:
                  description: As in Muster, or Refused
                  type: string
                reason:
                  description: A stable word for why it is in this state
                  type: string
                message:
                  description: The same for people, with numbers
                  type: string
                cluster:
                  type: string
                held:
                  description: No more of its tasks start until it is released
                  type: boolean
                attempt:
                  type: integer
                tasks:
                  description: Tasks, counted by the state of their last attempt
                  type: object
                  additionalProperties:
                    type: integer
                waitingIndexes:
                  description: "With `indexes`: the tasks that wait for their first place, as in 5-9,12"
                  type: string
                cancelledIndexes:
                  description: "With `indexes`: the tasks that were given up before they had a place"
                  type: string
                parties:
                  description: Of a joint job, at its host
                  type: array
                  items:
                    type: object
                    required:
                      - party
                      - tasks
                    properties:
                      party:
                        type: string
                      link:
                        description: Absent for the host itself, and once the job has ended
                        type: string
                        enum:
                          - Connecting
                          - Syncing
                          - Synced
                          - Unreachable
                      state:
                        description: Absent until the party has answered
                        type: string
                        enum:
                          - New
                          - Submitted
                          - Accepted
                          - Suspended
                          - Reserving
                          - Running
                          - Resuming
                          - Recovering
                          - Failing
                          - Killing
                          - Completed
                          - Failed
                          - Killed
                          - Rejected
                          - Skipped
                      reason:
                        description: A stable word for why it is in this state
                        type: string
                      message:
                        description: The same for people, with numbers
                        type: string
                      exitCode:
                        type: integer
                      tasks:
                        type: object
                        additionalProperties:
                          type: integer
                exitCode:
                  description: Of the task that failed the job
                  type: integer
                failedTask:
                  description: The task that failed first, in the last attempt that had a failure
                  type: object
                  required:
                    - name
                    - attempt
                  properties:
                    name:
                      type: string
                    attempt:
                      type: integer
                    node:
                      type: string
                    exitCode:
                      type: integer
                requeues:
                  description: How often a gang has queued again, at its time limit or by a policy
                  type: integer
                rawStatus:
                  description: The state of its object, in that object's words
                  type: string
                roles:
                  description: How many pods of each role its object has at once
                  type: object
                  additionalProperties:
                    type: integer
                children:
                  description: The ids of the jobs of the objects that its Workflow owns
                  type: array
                  items:
                    type: string
                retriedBy:
                  description: The id of the job that `retry` made from this one
                  type: string
                estimatedStartAt:
                  description: If all that is ahead of it runs to its time limit
                  type: string
                  format: date-time
                likelyStartAt:
                  description: If all that is ahead of it runs as long as such work has
                  type: string
                  format: date-time
                startedAt:
                  type: string
                  format: date-time
                finishedAt:
                  type: string
                  format: date-time
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                installation:
                  description: The Muster that took it. Any other leaves it alone
                  type: string
                id:
                  description: The job's id in Muster
                  type: string
                number:
                  description: Rises, and is never used again. With `indexes`, that of its first task
                  type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: swarms.muster.dev
spec:
  group: muster.dev
  scope: Namespaced
  names:
    kind: Swarm
    plural: swarms
    singular: swarm
    shortNames:
      - mswarm
    categories:
      - muster
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Queue
          jsonPath: .spec.queue
          type: string
        - name: State
          jsonPath: .status.state
          type: string
        - name: Wanted
          jsonPath: .spec.replicas
          type: integer
        - name: Ready
          jsonPath: .status.readyReplicas
          type: integer
        - name: Items
          jsonPath: .status.itemCount
          type: integer
        - name: Synced
          jsonPath: .status.conditions[?(@.type=="Synced")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Message
          jsonPath: .status.message
          priority: 1
          type: string
      schema:
        openAPIV3Schema:
          description: Members that run in this namespace until they are told to stop, and share a list of items
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - template
              properties:
                queue:
                  type: string
                  default: default
                  pattern: ^[A-Za-z0-9][\w-]*(\.[A-Za-z0-9][\w-]*){0,15}$
                  maxLength: 128
                priority:
                  description: Higher goes first
                  type: integer
                  default: 0
                  minimum: -2147483648
                  maximum: 2147483647
                preemptOwn:
                  description: Lets its priority displace the same user's running jobs
                  type: boolean
                gracePeriod:
                  description: Between SIGTERM and SIGKILL (default 30s)
                  x-kubernetes-preserve-unknown-fields: true
                after:
                  type: array
                  maxItems: 10000
                  items:
                    x-kubernetes-preserve-unknown-fields: true
                clusters:
                  description: "Where it may run; default: its queue's clusters"
                  type: array
                  minItems: 1
                  items:
                    type: string
                    pattern: ^[A-Za-z0-9][\w.-]*$
                    maxLength: 128
                replicas:
                  type: integer
                  default: 1
                  minimum: 0
                  maximum: 5000
                items:
                  description: Each has at most one owner at any moment
                  type: array
                  maxItems: 250000
                  items:
                    x-kubernetes-preserve-unknown-fields: true
                handover:
                  description: "restart: any program. live: members watch and acknowledge"
                  type: string
                  default: restart
                  enum:
                    - restart
                    - live
                handoverTimeout:
                  description: How long a live member has to acknowledge
                  x-kubernetes-preserve-unknown-fields: true
                readyTimeout:
                  description: How long a member has to be ready again, before it loses its share or a rollout halts
                  x-kubernetes-preserve-unknown-fields: true
                minReadyTime:
                  description: How long a new member must be ready before the next is rolled
                  x-kubernetes-preserve-unknown-fields: true
                template:
                  type: object
                  properties:
                    image:
                      description: Needs a cluster that runs images
                      type: string
                      minLength: 1
                      maxLength: 1024
                    command:
                      description: The program and its arguments. No shell reads it
                      type: array
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                    env:
                      description: A mapping, or a list of {name, value} as in a container
                      x-kubernetes-preserve-unknown-fields: true
                    workingDir:
                      x-kubernetes-preserve-unknown-fields: true
                    resources:
                      description: Of each task, by name or under requests and limits. Memory is also a limit; cpu is not, and defaults to 1
                      type: object
                      properties:
                        requests:
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        limits:
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-preserve-unknown-fields: true
                    gpuModels:
                      description: Allowed, best first. A gang stays on one
                      type: array
                      minItems: 1
                      maxItems: 16
                      items:
                        type: string
                        pattern: ^[A-Za-z0-9][\w .-]*$
                        maxLength: 128
                    nodeSelector:
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    podTemplate:
                      description: Any further fields of a Kubernetes pod
                      type: object
                      properties:
                        metadata:
                          type: object
                          properties:
                            labels:
                              type: object
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                            annotations:
                              type: object
                              additionalProperties:
                                x-kubernetes-preserve-unknown-fields: true
                        spec:
                          type: object
                          properties:
                            containers:
                              type: array
                              items:
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            initContainers:
                              type: array
                              items:
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            volumes:
                              type: array
                              items:
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                            resourceClaims:
                              type: array
                              items:
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-preserve-unknown-fields: true
                    ready:
                      description: "Default: a member is ready once it has started"
                      type: object
                      properties:
                        http:
                          description: Ready while a GET is answered with a status from 200 to 399
                          type: object
                          properties:
                            port:
                              description: "Default: the first of ports"
                              type: integer
                              minimum: 1
                              maximum: 65535
                            path:
                              type: string
                              default: /
                              pattern: ^\/[!-~]*$
                              maxLength: 1024
                        tcp:
                          description: Ready while a connection is accepted
                          type: object
                          properties:
                            port:
                              description: "Default: the first of ports"
                              type: integer
                              minimum: 1
                              maximum: 65535
                        command:
                          description: Ready while this exits 0
                          type: array
                          minItems: 1
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                        period:
                          x-kubernetes-preserve-unknown-fields: true
                        timeout:
                          x-kubernetes-preserve-unknown-fields: true
                        failures:
                          description: How many in a row make a ready member not ready
                          type: integer
                          default: 3
                          minimum: 1
                          maximum: 1000
                    ports:
                      description: TCP ports of the swarm's service, which leads to its ready members
                      type: array
                      maxItems: 16
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                    args:
                      description: Added to command, or with none to the image's
                      type: array
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                parties:
                  description: Members at other parties. They get no items
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required:
                      - party
                    properties:
                      party:
                        type: string
                        pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                        maxLength: 63
                      replicas:
                        type: integer
                        default: 1
                        minimum: 0
                        maximum: 5000
                      template:
                        description: "Default: the swarm's"
                        type: object
                        properties:
                          image:
                            description: Needs a cluster that runs images
                            type: string
                            minLength: 1
                            maxLength: 1024
                          command:
                            description: The program and its arguments. No shell reads it
                            type: array
                            items:
                              x-kubernetes-preserve-unknown-fields: true
                          env:
                            description: A mapping, or a list of {name, value} as in a container
                            x-kubernetes-preserve-unknown-fields: true
                          workingDir:
                            x-kubernetes-preserve-unknown-fields: true
                          resources:
                            description: Of each task, by name or under requests and limits. Memory is also a limit; cpu is not, and defaults to 1
                            type: object
                            properties:
                              requests:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                              limits:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-preserve-unknown-fields: true
                          gpuModels:
                            description: Allowed, best first. A gang stays on one
                            type: array
                            minItems: 1
                            maxItems: 16
                            items:
                              type: string
                              pattern: ^[A-Za-z0-9][\w .-]*$
                              maxLength: 128
                          nodeSelector:
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          podTemplate:
                            description: Any further fields of a Kubernetes pod
                            type: object
                            properties:
                              metadata:
                                type: object
                                properties:
                                  labels:
                                    type: object
                                    additionalProperties:
                                      x-kubernetes-preserve-unknown-fields: true
                                  annotations:
                                    type: object
                                    additionalProperties:
                                      x-kubernetes-preserve-unknown-fields: true
                              spec:
                                type: object
                                properties:
                                  containers:
                                    type: array
                                    items:
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                  initContainers:
                                    type: array
                                    items:
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                  volumes:
                                    type: array
                                    items:
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                  resourceClaims:
                                    type: array
                                    items:
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                      x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-preserve-unknown-fields: true
                          ready:
                            description: "Default: a member is ready once it has started"
                            type: object
                            properties:
                              http:
                                description: Ready while a GET is answered with a status from 200 to 399
                                type: object
                                properties:
                                  port:
                                    description: "Default: the first of ports"
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  path:
                                    type: string
                                    default: /
                                    pattern: ^\/[!-~]*$
                                    maxLength: 1024
                              tcp:
                                description: Ready while a connection is accepted
                                type: object
                                properties:
                                  port:
                                    description: "Default: the first of ports"
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                              command:
                                description: Ready while this exits 0
                                type: array
                                minItems: 1
                                items:
                                  x-kubernetes-preserve-unknown-fields: true
                              period:
                                x-kubernetes-preserve-unknown-fields: true
                              timeout:
                                x-kubernetes-preserve-unknown-fields: true
                              failures:
                                description: How many in a row make a ready member not ready
                                type: integer
                                default: 3
                                minimum: 1
                                maximum: 1000
                          ports:
                            description: TCP ports of the swarm's service, which leads to its ready members
                            type: array
                            maxItems: 16
                            items:
                              x-kubernetes-preserve-unknown-fields: true
                          args:
                            description: Added to command, or with none to the image's
                            type: array
                            items:
                              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                state:
                  description: As in Muster, or Refused
                  type: string
                reason:
                  description: A stable word for why it is in this state
                  type: string
                message:
                  description: The same for people, with numbers
                  type: string
                cluster:
                  type: string
                service:
                  description: The host at which its ports lead to ready members
                  type: string
                version:
                  description: Of the newest assignment; 0 before the first
                  type: integer
                replicas:
                  description: Members that have a task
                  type: integer
                readyReplicas:
                  type: integer
                updatedReplicas:
                  type: integer
                itemCount:
                  type: integer
                heldItemCount:
                  type: integer
                parties:
                  description: The counts above leave these out
                  type: array
                  items:
                    type: object
                    required:
                      - party
                      - state
                      - replicas
                      - readyReplicas
                      - updatedReplicas
                    properties:
                      party:
                        type: string
                      link:
                        type: string
                        enum:
                          - Connecting
                          - Syncing
                          - Synced
                          - Unreachable
                      state:
                        type: string
                        enum:
                          - Waiting
                          - Changing
                          - Ready
                          - Halted
                          - Unknown
                          - Idle
                          - Deleting
                          - Rejected
                      reason:
                        description: A stable word for why it is in this state
                        type: string
                      message:
                        description: The same for people, with numbers
                        type: string
                      replicas:
                        type: integer
                      readyReplicas:
                        type: integer
                      updatedReplicas:
                        type: integer
                copyOf:
                  description: Present if it runs here for another party
                  type: object
                  required:
                    - host
                  properties:
                    host:
                      type: string
                    approval:
                      description: The id of the version that runs
                      type: string
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                installation:
                  description: The Muster that took it. Any other leaves it alone
                  type: string
                selector:
                  description: Of its members' pods
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.muster.dev
spec:
  group: muster.dev
  scope: Cluster
  names:
    kind: Queue
    plural: queues
    singular: queue
    shortNames:
      - mqueue
      - mq
    categories:
      - muster
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: State
          jsonPath: .status.state
          type: string
        - name: Min
          jsonPath: .spec.min
          type: string
        - name: Max
          jsonPath: .spec.max
          type: string
        - name: Used
          jsonPath: .status.used
          type: string
        - name: Pending
          jsonPath: .status.pending
          priority: 1
          type: string
        - name: Quota
          jsonPath: .status.quotaType
          priority: 1
          type: string
        - name: Synced
          jsonPath: .status.conditions[?(@.type=="Synced")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Message
          jsonPath: .status.message
          priority: 1
          type: string
      schema:
        openAPIV3Schema:
          description: A share of this cluster, with a guarantee and a limit
          type: object
          properties:
            spec:
              type: object
              properties:
                min:
                  description: Guaranteed. Lent out while idle, and taken back on demand
                  type: object
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                max:
                  type: object
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                keep:
                  description: The part of min that is never lent out
                  type: object
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                weight:
                  description: Its share of what is left, beside its siblings
                  type: number
                  default: 1
                  minimum: 0.001
                  maximum: 1000000
                priority:
                  description: After min and before weight, the higher priority goes first
                  type: object
                  properties:
                    offset:
                      description: Its priority beside its siblings (default 0)
                      type: integer
                      minimum: -2147483648
                      maximum: 2147483647
                    fence:
                      description: "false: a job's priority is added to that, and so counts outside the queue"
                      type: boolean
                order:
                  description: "After priority. fifo: by age. responsive: by least slowdown"
                  type: string
                  enum:
                    - fifo
                    - responsive
                maxRunningJobs:
                  type: integer
                  minimum: 0
                perUser:
                  type: object
                  properties:
                    max:
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    maxRunningJobs:
                      type: integer
                      minimum: 0
                limits:
                  description: For each user named, in place of perUser; and for the members of each group:NAME together
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    required:
                      - for
                    properties:
                      for:
                        type: array
                        minItems: 1
                        maxItems: 1000
                        items:
                          type: string
                          pattern: ^\P{Cc}+$
                          maxLength: 300
                      max:
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      maxRunningJobs:
                        type: integer
                        minimum: 0
                budgets:
                  description: GPU-hours in a rolling period, for it or for each user
                  type: array
                  maxItems: 16
                  items:
                    type: object
                    required:
                      - gpuHours
                      - period
                    properties:
                      gpuHours:
                        description: Of the queue and those under it
                        type: number
                        minimum: 0
                        maximum: 1000000000
                      period:
                        description: Use counts for this long
                        x-kubernetes-preserve-unknown-fields: true
                      model:
                        description: "Only GPUs of this model count; default: all"
                        type: string
                        pattern: ^[A-Za-z0-9][\w .-]*$
                        maxLength: 128
                      per:
                        description: "user: each user has this much (default queue)"
                        type: string
                        enum:
                          - queue
                          - user
                      whenSpent:
                        description: "borrow: work goes on with the GPUs that nobody else wants (default wait)"
                        type: string
                        enum:
                          - wait
                          - borrow
                resources:
                  description: "The only resources that it and the queues under it give out; default: all"
                  type: array
                  maxItems: 32
                  items:
                    type: string
                    pattern: ^[A-Za-z0-9][\w./-]*$
                    maxLength: 317
                nodeGroups:
                  description: The nodes that its tasks may use, best first, with its quota in each
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        maxLength: 253
                      nodes:
                        description: "Selects its nodes; default: all"
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          matchExpressions:
                            type: array
                            maxItems: 64
                            items:
                              type: object
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                  pattern: ^[A-Za-z0-9][\w./-]*$
                                  maxLength: 317
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  maxItems: 1000
                                  items:
                                    x-kubernetes-preserve-unknown-fields: true
                      resources:
                        description: "It is for the tasks that request one of these; default: all"
                        type: array
                        minItems: 1
                        maxItems: 32
                        items:
                          type: string
                          pattern: ^[A-Za-z0-9][\w./-]*$
                          maxLength: 317
                      taints:
                        description: A task must tolerate these to use it
                        type: array
                        maxItems: 64
                        items:
                          type: object
                          required:
                            - key
                            - effect
                          properties:
                            key:
                              type: string
                              pattern: ^[A-Za-z0-9][\w./-]*$
                              maxLength: 317
                            value:
                              x-kubernetes-preserve-unknown-fields: true
                            effect:
                              type: string
                              enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                      tolerations:
                        description: Its tasks tolerate these too
                        type: array
                        maxItems: 64
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              pattern: ^[A-Za-z0-9][\w./-]*$
                              maxLength: 317
                            operator:
                              type: string
                              enum:
                                - Equal
                                - Exists
                            value:
                              x-kubernetes-preserve-unknown-fields: true
                            effect:
                              type: string
                              enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                            tolerationSeconds:
                              type: integer
                      min:
                        description: Guaranteed. Lent out while idle, and taken back on demand
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      max:
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      keep:
                        description: The part of min that is never lent out
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                preemption:
                  description: What its jobs may displace (default all)
                  type: string
                  enum:
                    - all
                    - reclaim
                    - none
                preemptionDelay:
                  description: Its jobs displace nothing until they are this old
                  x-kubernetes-preserve-unknown-fields: true
                reclaimFrom:
                  description: Which of other queues' work its jobs may displace for their min or share (default all)
                  type: string
                  enum:
                    - all
                    - lowerOrEqualPriority
                    - lowerPriority
                    - none
                preemptsWithin:
                  description: Its jobs displace only work in it and in the queues under it
                  type: boolean
                reclaimable:
                  description: Whether other queues may displace its tasks (default true)
                  type: boolean
                minRuntime:
                  description: Its tasks are not preempted before this
                  x-kubernetes-preserve-unknown-fields: true
                idleGpus:
                  description: "What follows when its work leaves its GPUs idle; default: nothing"
                  type: object
                  required:
                    - warnAfter
                  properties:
                    warnAfter:
                      description: The job is warned once all of its GPUs have been idle for this long
                      x-kubernetes-preserve-unknown-fields: true
                    reclaimAfter:
                      description: "After this long, any job that waits for the GPUs may preempt it; default: never"
                      x-kubernetes-preserve-unknown-fields: true
                maxPriority:
                  description: For all but admins (default 0). When set, it caps pods' priority too
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
                maxGracePeriod:
                  description: Default 10m
                  x-kubernetes-preserve-unknown-fields: true
                defaultTimeLimit:
                  x-kubernetes-preserve-unknown-fields: true
                maxTimeLimit:
                  x-kubernetes-preserve-unknown-fields: true
                objectTtl:
                  description: "How long others' job objects stay once they end; default: for ever"
                  x-kubernetes-preserve-unknown-fields: true
                clusters:
                  description: "Where its jobs may run; default: all"
                  type: array
                  minItems: 1
                  items:
                    type: string
                    pattern: ^[A-Za-z0-9][\w.-]*$
                    maxLength: 128
                namespace:
                  description: "Where its pods are made; default: the cluster's"
                  type: string
                  pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                  maxLength: 63
                defaults:
                  description: For its jobs that run in containers. Each field is inherited by itself
                  type: object
                  properties:
                    image:
                      description: For the groups that have none
                      type: string
                      minLength: 1
                      maxLength: 1024
                    volumes:
                      description: Claims that are added to a job, unless it mounts something at that path
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required:
                          - claim
                          - mountPath
                        properties:
                          claim:
                            description: One that exists already. It is never deleted
                            type: string
                            pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            maxLength: 253
                          mountPath:
                            type: string
                            pattern: ^\/[^\0:]+$
                            maxLength: 4096
                          readOnly:
                            type: boolean
                    workingDir:
                      description: For the groups that have none, in a job with no files, inputs or outputs
                      type: string
                      pattern: ^\/[^\0]*$
                      maxLength: 4096
                access:
                  type: object
                  properties:
                    submit:
                      description: "Who may submit to it, besides its admins; default: every user"
                      type: array
                      items:
                        type: string
                        pattern: ^(\*|\w[\w.@+|'=-]*|group:\P{Cc}+)$
                        maxLength: 262
                    admin:
                      description: Who manages its jobs, and those of the queues under it, and sets submit
                      type: array
                      items:
                        type: string
                        pattern: ^(\w[\w.@+|'=-]*|group:\P{Cc}+)$
                        maxLength: 262
                    namespaces:
                      description: "Whose pods and objects may use it; default: every namespace"
                      type: array
                      items:
                        type: string
                        pattern: ^(\*|[a-z0-9]([a-z0-9-]*[a-z0-9])?)$
                        maxLength: 63
                    namespaceSelectors:
                      description: Its pods may be only in a namespace that one of these selects
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          matchExpressions:
                            type: array
                            maxItems: 64
                            items:
                              type: object
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                  pattern: ^[A-Za-z0-9][\w./-]*$
                                  maxLength: 317
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  maxItems: 1000
                                  items:
                                    x-kubernetes-preserve-unknown-fields: true
                allow:
                  description: Powers that users who are not admins may ask for
                  type: array
                  items:
                    type: string
                    enum:
                      - privileged
                      - capabilities
                      - hostNamespaces
                      - hostPath
                      - serviceAccountName
                      - priorityClassName
                      - ownPodSpecs
                      - datasets
                aliases:
                  description: Other names by which jobs and pods may ask for it. NAMESPACE/NAME holds in that namespace only
                  type: array
                  items:
                    type: string
                    pattern: ^([a-z0-9][a-z0-9-]*\/)?[A-Za-z0-9][\w.-]*$
                    maxLength: 317
                template:
                  description: For the queues that placement rules make under it
                  type: object
                  properties:
                    min:
                      description: Guaranteed. Lent out while idle, and taken back on demand
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    max:
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    maxRunningJobs:
                      type: integer
                      minimum: 0
                    priority:
                      type: object
                      properties:
                        offset:
                          description: Its priority beside its siblings (default 0)
                          type: integer
                          minimum: -2147483648
                          maximum: 2147483647
                        fence:
                          description: "false: a job's priority is added to that, and so counts outside the queue"
                          type: boolean
                    preemption:
                      description: What its jobs may displace (default all)
                      type: string
                      enum:
                        - all
                        - reclaim
                        - none
                    preemptionDelay:
                      description: Its jobs displace nothing until they are this old
                      x-kubernetes-preserve-unknown-fields: true
                    reclaimFrom:
                      description: Which of other queues' work its jobs may displace for their min or share (default all)
                      type: string
                      enum:
                        - all
                        - lowerOrEqualPriority
                        - lowerPriority
                        - none
                    preemptsWithin:
                      description: Its jobs displace only work in it and in the queues under it
                      type: boolean
                    reclaimable:
                      description: Whether other queues may displace its tasks (default true)
                      type: boolean
                    access:
                      type: object
                      properties:
                        submit:
                          description: "Who may submit to it, besides its admins; default: every user"
                          type: array
                          items:
                            type: string
                            pattern: ^(\*|\w[\w.@+|'=-]*|group:\P{Cc}+)$
                            maxLength: 262
                        admin:
                          description: Who manages its jobs, and those of the queues under it, and sets submit
                          type: array
                          items:
                            type: string
                            pattern: ^(\w[\w.@+|'=-]*|group:\P{Cc}+)$
                            maxLength: 262
                        namespaces:
                          description: "Whose pods and objects may use it; default: every namespace"
                          type: array
                          items:
                            type: string
                            pattern: ^(\*|[a-z0-9]([a-z0-9-]*[a-z0-9])?)$
                            maxLength: 63
                        namespaceSelectors:
                          description: Its pods may be only in a namespace that one of these selects
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            properties:
                              matchLabels:
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                              matchExpressions:
                                type: array
                                maxItems: 64
                                items:
                                  type: object
                                  required:
                                    - key
                                    - operator
                                  properties:
                                    key:
                                      type: string
                                      pattern: ^[A-Za-z0-9][\w./-]*$
                                      maxLength: 317
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                    values:
                                      type: array
                                      maxItems: 1000
                                      items:
                                        x-kubernetes-preserve-unknown-fields: true
                allQueues:
                  description: "Only in the queue default: what holds for all queues together"
                  type: object
                  properties:
                    max:
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                    maxRunningJobs:
                      type: integer
                      minimum: 0
                    perUser:
                      type: object
                      properties:
                        max:
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        maxRunningJobs:
                          type: integer
                          minimum: 0
                    limits:
                      description: For each user named, in place of perUser; and for the members of each group:NAME together
                      type: array
                      maxItems: 1000
                      items:
                        type: object
                        required:
                          - for
                        properties:
                          for:
                            type: array
                            minItems: 1
                            maxItems: 1000
                            items:
                              type: string
                              pattern: ^\P{Cc}+$
                              maxLength: 300
                          max:
                            type: object
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                          maxRunningJobs:
                            type: integer
                            minimum: 0
                    placement:
                      description: New work goes to the first of these queues that takes it
                      type: array
                      minItems: 1
                      maxItems: 64
                      items:
                        type: object
                        required:
                          - queue
                        properties:
                          queue:
                            description: A queue's name, of which a part may be $named, $user, $namespace or $parent
                            type: string
                            pattern: ^(\$(named|user|namespace|parent)|[A-Za-z0-9][\w-]*)(\.(\$(named|user|namespace|parent)|[A-Za-z0-9][\w-]*))*$
                            maxLength: 128
                          under:
                            description: The queue above that one, in the same words
                            type: string
                            pattern: ^(\$(named|user|namespace|parent)|[A-Za-z0-9][\w-]*)(\.(\$(named|user|namespace|parent)|[A-Za-z0-9][\w-]*))*$
                            maxLength: 128
                          create:
                            description: Make the queue if it is missing
                            type: boolean
                          createUnder:
                            description: Also make the queue in under, if that is missing
                            type: boolean
                          only:
                            description: The rule is for these users and groups
                            type: array
                            maxItems: 1000
                            items:
                              type: string
                              pattern: ^\P{Cc}+$
                              maxLength: 300
                          except:
                            description: The rule is not for these users and groups
                            type: array
                            maxItems: 1000
                            items:
                              type: string
                              pattern: ^\P{Cc}+$
                              maxLength: 300
                    template:
                      description: For the queues that placement rules make under it
                      type: object
                      properties:
                        min:
                          description: Guaranteed. Lent out while idle, and taken back on demand
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        max:
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                        maxRunningJobs:
                          type: integer
                          minimum: 0
                        priority:
                          type: object
                          properties:
                            offset:
                              description: Its priority beside its siblings (default 0)
                              type: integer
                              minimum: -2147483648
                              maximum: 2147483647
                            fence:
                              description: "false: a job's priority is added to that, and so counts outside the queue"
                              type: boolean
                        preemption:
                          description: What its jobs may displace (default all)
                          type: string
                          enum:
                            - all
                            - reclaim
                            - none
                        preemptionDelay:
                          description: Its jobs displace nothing until they are this old
                          x-kubernetes-preserve-unknown-fields: true
                        reclaimFrom:
                          description: Which of other queues' work its jobs may displace for their min or share (default all)
                          type: string
                          enum:
                            - all
                            - lowerOrEqualPriority
                            - lowerPriority
                            - none
                        preemptsWithin:
                          description: Its jobs displace only work in it and in the queues under it
                          type: boolean
                        reclaimable:
                          description: Whether other queues may displace its tasks (default true)
                          type: boolean
                        access:
                          type: object
                          properties:
                            submit:
                              description: "Who may submit to it, besides its admins; default: every user"
                              type: array
                              items:
                                type: string
                                pattern: ^(\*|\w[\w.@+|'=-]*|group:\P{Cc}+)$
                                maxLength: 262
                            admin:
                              description: Who manages its jobs, and those of the queues under it, and sets submit
                              type: array
                              items:
                                type: string
                                pattern: ^(\w[\w.@+|'=-]*|group:\P{Cc}+)$
                                maxLength: 262
                            namespaces:
                              description: "Whose pods and objects may use it; default: every namespace"
                              type: array
                              items:
                                type: string
                                pattern: ^(\*|[a-z0-9]([a-z0-9-]*[a-z0-9])?)$
                                maxLength: 63
                            namespaceSelectors:
                              description: Its pods may be only in a namespace that one of these selects
                              type: array
                              maxItems: 64
                              items:
                                type: object
                                properties:
                                  matchLabels:
                                    type: object
                                    additionalProperties:
                                      x-kubernetes-preserve-unknown-fields: true
                                  matchExpressions:
                                    type: array
                                    maxItems: 64
                                    items:
                                      type: object
                                      required:
                                        - key
                                        - operator
                                      properties:
                                        key:
                                          type: string
                                          pattern: ^[A-Za-z0-9][\w./-]*$
                                          maxLength: 317
                                        operator:
                                          type: string
                                          enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                        values:
                                          type: array
                                          maxItems: 1000
                                          items:
                                            x-kubernetes-preserve-unknown-fields: true
                converted:
                  description: Written when another scheduler's object is converted
                  type: object
                  required:
                    - from
                  properties:
                    from:
                      description: The object that the queue stands for
                      x-kubernetes-preserve-unknown-fields: true
                    with:
                      description: The other objects that it has taken something from
                      type: array
                      maxItems: 1000
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                    without:
                      description: The objects that might have changed it, and that were not given
                      type: array
                      maxItems: 1000
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                    under:
                      description: The ancestor that was not given, for which the first level of its name stands
                      x-kubernetes-preserve-unknown-fields: true
                    isWeightOnly:
                      description: The object gives only its weight, so a queue that exists keeps the rest
                      type: boolean
                    isSum:
                      description: Its quota is the sum of those of its children that were given
                      type: boolean
                state:
                  description: "closed: it and its children take no new jobs"
                  type: string
                  default: open
                  enum:
                    - open
                    - closed
            status:
              type: object
              properties:
                state:
                  description: As in Muster, or Refused
                  type: string
                used:
                  description: Held by its tasks and its children's
                  type: object
                  additionalProperties:
                    type: string
                usedByNodeGroup:
                  type: object
                  additionalProperties:
                    type: object
                    additionalProperties:
                      type: string
                pending:
                  description: Asked for by their waiting tasks, under each GPU model that they may take
                  type: object
                  additionalProperties:
                    type: string
                pendingByNodeGroup:
                  description: Under each that they may use
                  type: object
                  additionalProperties:
                    type: object
                    additionalProperties:
                      type: string
                budgets:
                  description: For each of spec.budgets, in order
                  type: array
                  items:
                    type: object
                    required:
                      - since
                    properties:
                      usedGpuHours:
                        type: number
                      leftGpuHours:
                        type: number
                      spent:
                        type: boolean
                      availableAt:
                        description: When it ceases to be spent, if running tasks go on to their time limits
                        type: string
                      since:
                        description: Use counts from this time. The figures are absent while it is being read
                        type: string
                      users:
                        description: For a budget per user, the 100 who have used the most
                        type: array
                        items:
                          type: object
                          required:
                            - usedGpuHours
                            - leftGpuHours
                            - spent
                            - user
                          properties:
                            usedGpuHours:
                              type: number
                            leftGpuHours:
                              type: number
                            spent:
                              type: boolean
                            availableAt:
                              description: When it ceases to be spent, if running tasks go on to their time limits
                              type: string
                            user:
                              type: string
                      otherUsers:
                        description: How many more have used some
                        type: integer
                defaults:
                  description: "What its jobs get: its own defaults, and those that it inherits"
                  type: object
                  properties:
                    image:
                      description: For the groups that have none
                      type: string
                      minLength: 1
                      maxLength: 1024
                    volumes:
                      description: Claims that are added to a job, unless it mounts something at that path
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required:
                          - claim
                          - mountPath
                        properties:
                          claim:
                            description: One that exists already. It is never deleted
                            type: string
                            pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            maxLength: 253
                          mountPath:
                            type: string
                            pattern: ^\/[^\0:]+$
                            maxLength: 4096
                          readOnly:
                            type: boolean
                    workingDir:
                      description: For the groups that have none, in a job with no files, inputs or outputs
                      type: string
                      pattern: ^\/[^\0]*$
                      maxLength: 4096
                owner:
                  description: '"api", or an object in a cluster; absent for a queue that nobody declares'
                  type: string
                quotaType:
                  description: "fixed: min equals max. elastic: it may borrow or lend"
                  type: string
                  enum:
                    - none
                    - fixed
                    - elastic
                reason:
                  description: A stable word for why it is in this state
                  type: string
                message:
                  description: The same for people, with numbers
                  type: string
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
