{{- if .Values.installCRDs }}
# Written by hack/generate from the models in crds/. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: Workspace
    singular: workspace
    plural: workspaces
    shortNames:
    - ws
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Plan
      type: string
      jsonPath: .status.plan
    - name: State
      type: string
      jsonPath: .status.state
    - name: Time left
      type: string
      jsonPath: .status.timeLeft
    - name: Outgoing IP
      type: string
      jsonPath: .status.outgoingIP
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Account
      type: string
      jsonPath: .spec.account
      priority: 1
    - name: Expires
      type: string
      jsonPath: .spec.expiresAt
      priority: 1
    - name: Image
      type: string
      jsonPath: .spec.image
      priority: 1
    - name: URL
      type: string
      jsonPath: .status.url
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: 'A durable Linux workspace for an agent: its image, limits, files and keys.'
        properties:
          metadata:
            type: object
          spec:
            properties:
              image:
                maxLength: 512
                pattern: ^\S+$
                type: string
                description: Any Linux image. The default has Bash, Python, Node, git and build tools.
              resources:
                properties:
                  limits:
                    properties:
                      cpu:
                        description: Processor time, in cores.
                        maxLength: 24
                        pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 50m
                          rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''50m''))'
                        default: 1750m
                      memory:
                        description: Memory for all commands together. Near it, the largest process is killed.
                        maxLength: 24
                        pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 128Mi
                          rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''128Mi''))'
                        default: 2560Mi
                      ephemeral-storage:
                        description: Disk outside /workspace and /root. Past it, Kubernetes evicts the pod.
                        maxLength: 24
                        pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 128Mi
                          rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''128Mi''))'
                        default: 10Gi
                    type: object
                    description: 'The most that the workspace may use. It also takes extended resources, such as
                      `nvidia.com/gpu: 1`.'
                    x-kubernetes-preserve-unknown-fields: true
                    default: {}
                  requests:
                    properties:
                      cpu:
                        description: Processor time, in cores.
                        maxLength: 24
                        pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 0
                          rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                        default: 50m
                      memory:
                        description: Memory.
                        maxLength: 24
                        pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 0
                          rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                        default: 128Mi
                      ephemeral-storage:
                        description: Disk outside /workspace and /root.
                        maxLength: 24
                        pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 0
                          rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                        default: 128Mi
                    type: object
                    description: What the scheduler sets aside. A request above its limit counts as the limit.
                    default: {}
                type: object
                description: Processor, memory and disk. A change takes effect at the next start.
                default: {}
              nodeSelector:
                additionalProperties:
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                maxProperties: 32
                type: object
                description: Labels that the pod's node must have.
              tolerations:
                items:
                  properties:
                    key:
                      maxLength: 317
                      type: string
                      description: The taint's key; none matches every key.
                    operator:
                      enum:
                      - Equal
                      - Exists
                      type: string
                      description: How the value is compared.
                    value:
                      maxLength: 317
                      type: string
                      description: The taint's value.
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                      description: The taint's effect; none matches every effect.
                    tolerationSeconds:
                      type: integer
                      description: How long the pod stays after a `NoExecute` taint appears.
                  type: object
                maxItems: 32
                type: array
                description: Taints that the pod's node may have.
              affinity:
                properties:
                  nodeAffinity:
                    properties:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        properties:
                          nodeSelectorTerms:
                            description: One of these must hold.
                            items:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        description: The label or field.
                                        maxLength: 317
                                        type: string
                                      operator:
                                        description: How it is compared.
                                        enum: &id001
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        - Gt
                                        - Lt
                                        type: string
                                      values:
                                        items:
                                          maxLength: 317
                                          type: string
                                        maxItems: 64
                                        type: array
                                        description: What it is compared with.
                                    required: &id002
                                    - key
                                    - operator
                                    type: object
                                  maxItems: 16
                                  type: array
                                  description: On the node's labels. All must hold.
                                matchFields:
                                  items:
                                    properties:
                                      key:
                                        description: The label or field.
                                        maxLength: 317
                                        type: string
                                      operator:
                                        description: How it is compared.
                                        enum: *id001
                                        type: string
                                      values:
                                        items:
                                          maxLength: 317
                                          type: string
                                        maxItems: 64
                                        type: array
                                        description: What it is compared with.
                                    required: *id002
                                    type: object
                                  maxItems: 16
                                  type: array
                                  description: On the node's fields. All must hold.
                              type: object
                            maxItems: 16
                            minItems: 1
                            type: array
                        required:
                        - nodeSelectorTerms
                        type: object
                        description: What must hold.
                      preferredDuringSchedulingIgnoredDuringExecution:
                        items:
                          properties:
                            weight:
                              description: How much it counts.
                              maximum: 100
                              minimum: 1
                              type: integer
                            preference:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        description: The label or field.
                                        maxLength: 317
                                        type: string
                                      operator:
                                        description: How it is compared.
                                        enum: *id001
                                        type: string
                                      values:
                                        items:
                                          maxLength: 317
                                          type: string
                                        maxItems: 64
                                        type: array
                                        description: What it is compared with.
                                    required: *id002
                                    type: object
                                  maxItems: 16
                                  type: array
                                  description: On the node's labels. All must hold.
                                matchFields:
                                  items:
                                    properties:
                                      key:
                                        description: The label or field.
                                        maxLength: 317
                                        type: string
                                      operator:
                                        description: How it is compared.
                                        enum: *id001
                                        type: string
                                      values:
                                        items:
                                          maxLength: 317
                                          type: string
                                        maxItems: 64
                                        type: array
                                        description: What it is compared with.
                                    required: *id002
                                    type: object
                                  maxItems: 16
                                  type: array
                                  description: On the node's fields. All must hold.
                              type: object
                              description: The nodes that are preferred.
                          required:
                          - weight
                          - preference
                          type: object
                        maxItems: 16
                        type: array
                        description: What should hold.
                    type: object
                    description: The nodes to run on.
                  podAffinity:
                    properties:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        items:
                          properties:
                            topologyKey:
                              description: The label that nodes near each other share.
                              maxLength: 317
                              type: string
                            labelSelector:
                              properties:
                                matchLabels:
                                  additionalProperties:
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  maxProperties: 16
                                  type: object
                                  description: Labels that the pods have.
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        description: The label or field.
                                        maxLength: 317
                                        type: string
                                      operator:
                                        description: How it is compared.
                                        enum: *id001
                                        type: string
                                      values:
                                        items:
                                          maxLength: 317
                                          type: string
                                        maxItems: 64
                                        type: array
                                        description: What it is compared with.
                                    required: *id002
                                    type: object
                                  maxItems: 16
                                  type: array
                                  description: On the pods' labels. All must hold.
                              type: object
                              description: The pods, in this namespace.
                            matchLabelKeys:
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 64
                              type: array
                              description: Labels in which they equal this pod.
                            mismatchLabelKeys:
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 64
                              type: array
                              description: Labels in which they differ from this pod.
                          required: &id003
                          - topologyKey
                          type: object
                        maxItems: 16
                        type: array
                        description: What must hold.
                      preferredDuringSchedulingIgnoredDuringExecution:
                        items:
                          properties:
                            weight:
                              description: How much it counts.
                              maximum: 100
                              minimum: 1
                              type: integer
                            podAffinityTerm:
                              properties:
                                topologyKey:
                                  description: The label that nodes near each other share.
                                  maxLength: 317
                                  type: string
                                labelSelector:
                                  properties:
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                        type: string
                                      maxProperties: 16
                                      type: object
                                      description: Labels that the pods have.
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the pods' labels. All must hold.
                                  type: object
                                  description: The pods, in this namespace.
                                matchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they equal this pod.
                                mismatchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they differ from this pod.
                              required: *id003
                              type: object
                              description: The pods.
                          required: &id004
                          - weight
                          - podAffinityTerm
                          type: object
                        maxItems: 16
                        type: array
                        description: What should hold.
                    type: object
                    description: The pods to run near.
                  podAntiAffinity:
                    properties:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        items:
                          properties:
                            topologyKey:
                              description: The label that nodes near each other share.
                              maxLength: 317
                              type: string
                            labelSelector:
                              properties:
                                matchLabels:
                                  additionalProperties:
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  maxProperties: 16
                                  type: object
                                  description: Labels that the pods have.
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        description: The label or field.
                                        maxLength: 317
                                        type: string
                                      operator:
                                        description: How it is compared.
                                        enum: *id001
                                        type: string
                                      values:
                                        items:
                                          maxLength: 317
                                          type: string
                                        maxItems: 64
                                        type: array
                                        description: What it is compared with.
                                    required: *id002
                                    type: object
                                  maxItems: 16
                                  type: array
                                  description: On the pods' labels. All must hold.
                              type: object
                              description: The pods, in this namespace.
                            matchLabelKeys:
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 64
                              type: array
                              description: Labels in which they equal this pod.
                            mismatchLabelKeys:
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 64
                              type: array
                              description: Labels in which they differ from this pod.
                          required: *id003
                          type: object
                        maxItems: 16
                        type: array
                        description: What must hold.
                      preferredDuringSchedulingIgnoredDuringExecution:
                        items:
                          properties:
                            weight:
                              description: How much it counts.
                              maximum: 100
                              minimum: 1
                              type: integer
                            podAffinityTerm:
                              properties:
                                topologyKey:
                                  description: The label that nodes near each other share.
                                  maxLength: 317
                                  type: string
                                labelSelector:
                                  properties:
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                        type: string
                                      maxProperties: 16
                                      type: object
                                      description: Labels that the pods have.
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the pods' labels. All must hold.
                                  type: object
                                  description: The pods, in this namespace.
                                matchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they equal this pod.
                                mismatchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they differ from this pod.
                              required: *id003
                              type: object
                              description: The pods.
                          required: *id004
                          type: object
                        maxItems: 16
                        type: array
                        description: What should hold.
                    type: object
                    description: The pods to run away from.
                type: object
                description: As in a pod, but without `namespaces` and `namespaceSelector`. The chart's holds too.
                externalDocs:
                  url: https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/
              topologySpreadConstraints:
                items:
                  properties:
                    topologyKey:
                      description: The label whose values are the domains.
                      maxLength: 317
                      type: string
                    maxSkew:
                      description: How many more pods one domain may have than another.
                      minimum: 1
                      type: integer
                    whenUnsatisfiable:
                      description: What happens past that.
                      enum:
                      - DoNotSchedule
                      - ScheduleAnyway
                      type: string
                    labelSelector:
                      properties:
                        matchLabels:
                          additionalProperties:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxProperties: 16
                          type: object
                          description: Labels that the pods have.
                        matchExpressions:
                          items:
                            properties:
                              key:
                                description: The label or field.
                                maxLength: 317
                                type: string
                              operator:
                                description: How it is compared.
                                enum: *id001
                                type: string
                              values:
                                items:
                                  maxLength: 317
                                  type: string
                                maxItems: 64
                                type: array
                                description: What it is compared with.
                            required: *id002
                            type: object
                          maxItems: 16
                          type: array
                          description: On the pods' labels. All must hold.
                      type: object
                      description: The pods that count. By default, all of execbay's in the namespace.
                    matchLabelKeys:
                      items:
                        maxLength: 317
                        type: string
                      maxItems: 64
                      type: array
                      description: Labels in which they equal this pod.
                    minDomains:
                      minimum: 1
                      type: integer
                      description: With fewer domains, the emptiest counts as having no pod.
                    nodeAffinityPolicy:
                      enum:
                      - Honor
                      - Ignore
                      type: string
                      description: Whether only nodes that the pod's affinity admits count.
                    nodeTaintsPolicy:
                      enum:
                      - Honor
                      - Ignore
                      type: string
                      description: Whether only nodes whose taints the pod tolerates count.
                  required:
                  - topologyKey
                  - maxSkew
                  - whenUnsatisfiable
                  type: object
                maxItems: 8
                type: array
                description: As in a pod, beside the chart's. Without a `labelSelector`, all of execbay's pods count.
                externalDocs:
                  url: https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/
              priorityClassName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                description: A PriorityClass that the chart's `workspacePods.allowed` lists.
              podLabels:
                additionalProperties:
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                maxProperties: 32
                type: object
                description: Labels for the pod, whose keys the chart's `workspacePods.allowed` lists.
              podAnnotations:
                additionalProperties:
                  maxLength: 4096
                  type: string
                maxProperties: 32
                type: object
                description: Annotations for the pod, whose keys the chart's `workspacePods.allowed` lists.
              runtimeClassName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                description: A RuntimeClass, such as one for gVisor or Kata Containers.
              imagePullSecrets:
                items:
                  properties:
                    name:
                      description: A Secret in the workspace's namespace.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                description: Credentials for pulling `image`, beside those in the chart's values.
              mounts:
                items:
                  properties:
                    claim:
                      description: 'A PersistentVolumeClaim in the same namespace, with the label `execbay.dev/mountable:
                        "true"`.'
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    path:
                      description: Where commands find it, such as /data. It can't be in /workspace, /root or the
                        system's own folders.
                      maxLength: 256
                      pattern: ^(/\.?[A-Za-z0-9_-][A-Za-z0-9_.-]*)+$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a place of its own, such as /data, and not in or above /workspace, /root,
                          /work, /execbay, /var/lib/execbay, /tmp/.execbay, /dev, /proc, /sys, /run, /var/run, /etc,
                          /usr/local/share/ca-certificates, /bin, /sbin, /lib, /lib64, /usr/bin, /usr/sbin, /usr/lib,
                          /usr/lib64
                        rule: '!self.matches(''^((/workspace|/root|/work|/execbay|/var/lib/execbay|/tmp/[.]execbay|/dev|/proc|/sys|/run|/var/run|/etc|/usr/local/share/ca-certificates|/bin|/sbin|/lib|/lib64|/usr/bin|/usr/sbin|/usr/lib|/usr/lib64)(/.*)?|/tmp|/usr|/usr/local|/usr/local/share|/var|/var/lib)$'')'
                    readOnly:
                      description: Keeps commands from changing it. By default they can.
                      type: boolean
                  required:
                  - claim
                  - path
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - claim
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: no mount may be at or inside the path of another
                  rule: self.all(a, self.exists_one(b, (b.path + '/').startsWith(a.path + '/')))
                description: Claims that commands see, such as a data set. A change takes effect at the next start.
              allowSudo:
                type: boolean
                description: Lets setuid programs such as sudo work, so any user in the workspace may become its
                  root.
              sandbox:
                type: boolean
                description: With `false` the pod has no `sandbox` container and no disk for /work, so no jails
                  and no SSH.
              shareWithSandbox:
                description: Lets commands read /work, and jails read /workspace. A change takes effect at the next
                  start.
                type: boolean
                default: false
              plan:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                description: A plan from the chart's values, such as solo or pro; by default, the account's or the
                  namespace's.
              start:
                enum:
                - OnDemand
                - OnApproval
                type: string
                description: Whether a command starts the executor, or only its owner. With a budget the default
                  is OnApproval.
              idleTimeout:
                maxLength: 24
                pattern: ^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$
                type: string
                description: Stops the executor after this long with no command and no transfer, such as 30m; by
                  default, never.
              suspend:
                description: Holds the executor off, whatever its `replicas` say. Files on a volume are kept.
                type: boolean
                default: false
              setup:
                maxLength: 65536
                pattern: ^[^\x00]*$
                type: string
                description: A shell script, run with `set -e` whenever the container starts, before the workspace
                  is Running.
              env:
                items:
                  properties:
                    name:
                      description: The variable's name.
                      maxLength: 256
                      pattern: ^[^=\x00]+$
                      type: string
                    value:
                      description: Its value, taken literally.
                      maxLength: 32768
                      pattern: ^[^\x00]*$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                description: Environment variables of `setup` and of every command. A change reaches the next command.
              caBundle:
                maxLength: 65536
                type: string
                x-kubernetes-validations:
                - message: must hold certificates in PEM form
                  rule: self.contains('-----BEGIN CERTIFICATE-----')
                - message: holds a private key, which must stay out of a Workspace
                  rule: '!self.contains(''PRIVATE KEY-----'')'
                description: Certificate authorities to trust beside the chart's, in PEM form. A change reaches
                  the next command.
              maxProcesses:
                description: Past this many processes, the command that has the most is killed.
                maximum: 65536
                minimum: 16
                type: integer
                default: 512
              storage:
                properties:
                  kind:
                    description: '`Ephemeral` makes no claim: the files are on the node''s disk, and go at every
                      stop and restart.'
                    enum:
                    - Persistent
                    - Ephemeral
                    type: string
                    default: Persistent
                  size:
                    description: The volume's size. It grows where its class allows that, and never shrinks.
                    maxLength: 24
                    pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be at least 1Mi
                      rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''1Mi''))'
                    default: 10Gi
                  storageClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: The volume's class; by default, the cluster's.
                  whenDeleted:
                    description: What happens to the volume when the Workspace is deleted. One of the same name
                      finds it again.
                    enum:
                    - Retain
                    - Delete
                    type: string
                    default: Retain
                  keepSystem:
                    description: Keeps what commands change outside /workspace and /root too, such as packages and
                      users.
                    type: boolean
                    default: false
                type: object
                description: The volume that holds /workspace and /root.
                default: {}
              pool:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                description: A WorkspacePool to take a warm pod from, at the first start. Its template must equal
                  these fields.
              from:
                properties:
                  snapshot:
                    description: A WorkspaceSnapshot in the same namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - snapshot
                type: object
                description: What a new volume is filled from. A volume that exists is left as it is.
              egress:
                properties:
                  fixedIP:
                    description: Everything leaves from one address, which only its account shares. The plan must
                      allow it.
                    type: boolean
                    default: false
                  allow:
                    items:
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: 'is a URL: write only its host, such as github.com'
                        rule: '!self.contains(''://'')'
                      - message: 'has a port: write only the host, which opens all of its ports'
                        rule: '!self.matches(''^[^:]+:[0-9]+$'')'
                      - message: must be one host name (github.com), wildcard (*.python.org), address or range (192.0.2.0/24),
                          in ASCII and without spaces
                        rule: self.contains('://') || self.matches('^[^:]+:[0-9]+$') || self.matches('^([*][.])?([a-zA-Z0-9_-]+[.])*[a-zA-Z][a-zA-Z0-9_-]*[.]?$')
                          || isIP(self) || isCIDR(self)
                    maxItems: 256
                    type: array
                    description: The only hosts, wildcards and ranges that can be reached. Empty means none; absent,
                      the internet.
                  upstreamProxy:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    description: A proxy under the chart's `upstreamProxy.named`, to go through instead of the usual
                      one.
                type: object
                description: What commands may reach, and from which address. A change needs no restart.
                default: {}
              keys:
                description: The API keys. Removing one revokes it.
                items:
                  properties:
                    name:
                      description: The key's name, unique in the workspace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    permissions:
                      description: What the key may do; by default, exec, files, links and executor.run.
                      items:
                        enum:
                        - exec
                        - files
                        - links
                        - executor.run
                        - snapshots
                        - ports
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: set
                    sha256:
                      maxLength: 64
                      pattern: ^[0-9a-fA-F]{64}$
                      type: string
                      description: The SHA-256 of a key of your own, `xb_<namespace>_<workspace>_<random>`. Without
                        it, one is minted.
                    expiresAt:
                      format: date-time
                      type: string
                      description: When the key stops working.
                    secrets:
                      description: The secrets that the key may use.
                      items:
                        properties:
                          ref:
                            description: One of the Workspace's `secrets`.
                            maxLength: 515
                            pattern: ^vault://[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$
                            type: string
                          maxUses:
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                            description: How many jobs, commands or requests with a credential may use it; by default,
                              any number.
                        required:
                        - ref
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - ref
                      x-kubernetes-list-type: map
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                default:
                - name: agent
                  permissions:
                  - exec
                  - files
                  - links
                  - executor.run
              secrets:
                description: The secrets that can be granted to a key.
                items:
                  properties:
                    ref:
                      description: '`vault://<Secret>/<entry>`. The Secret needs the label execbay.dev/vault: "true".'
                      maxLength: 515
                      pattern: ^vault://[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$
                      type: string
                    kind:
                      description: A jail gets a Value as a variable and a File as a private file. No pod gets an
                        SSHKey or a Header.
                      enum:
                      - Value
                      - File
                      - SSHKey
                      - Header
                      type: string
                    allowAgent:
                      description: Lets a command over direct SSH sign with this SSHKey, for any host that it can
                        reach.
                      type: boolean
                  required:
                  - ref
                  - kind
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - ref
                x-kubernetes-list-type: map
              credentials:
                items:
                  properties:
                    name:
                      description: The credential's name, unique in the workspace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    url:
                      description: 'The real server: `https://`, a host, and a port and a path if need be. No call
                        leaves that path.'
                      maxLength: 512
                      pattern: ^https://([a-zA-Z0-9_.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[a-zA-Z0-9._~%@:+=,/-]*)?$
                      type: string
                    headers:
                      additionalProperties:
                        maxLength: 2048
                        pattern: ^[ -~]*$
                        type: string
                      description: "Set on every request. `${vault://\u2026}` in a value is one of the `secrets`,\
                        \ of the kind Header."
                      maxProperties: 16
                      type: object
                    basic:
                      properties:
                        username:
                          description: "It may hold `${vault://\u2026}`."
                          maxLength: 2048
                          pattern: ^[ -~]*$
                          type: string
                        password:
                          description: "Usually `${vault://\u2026}`."
                          maxLength: 2048
                          pattern: ^[ -~]*$
                          type: string
                      required:
                      - username
                      - password
                      type: object
                      description: Sets `Authorization` for HTTP Basic, which git servers and package indexes take.
                    allow:
                      items:
                        properties:
                          methods:
                            items:
                              enum:
                              - GET
                              - HEAD
                              - POST
                              - PUT
                              - PATCH
                              - DELETE
                              - OPTIONS
                              type: string
                            maxItems: 7
                            minItems: 1
                            type: array
                            description: By default, all of them. GET includes HEAD.
                          path:
                            description: Below `url`, with no query. `*` stays within one segment, but a last `/*`
                              takes all that is below.
                            maxLength: 512
                            pattern: ^/[!->@-~]*$
                            type: string
                            x-kubernetes-validations:
                            - message: has **, and a last /* already takes all that is below
                              rule: '!self.contains(''**'')'
                        type: object
                      maxItems: 32
                      type: array
                      description: A request must fit one of these; by default, all may pass.
                    rewriteLinks:
                      description: Turns links to `url` in HTML and JSON replies into the stand-in URL, as package
                        indexes need.
                      type: boolean
                    env:
                      description: The variable in which commands find the stand-in URL.
                      maxLength: 256
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                      x-kubernetes-validations:
                      - message: is a variable that commands need as it is
                        rule: '!(self in [''PATH'', ''HOME'', ''SHELL'', ''no_proxy'', ''NO_PROXY''])'
                  required:
                  - name
                  - url
                  - env
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: two credentials have the same env
                  rule: self.all(one, self.exists_one(other, other.env == one.env))
                description: HTTPS servers that commands call through the gateway, which adds a token that they
                  never see.
              passwordsSecret:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                description: A Secret of hashes, as `execbay password --manifest` prints. By default, <name>.passwords.
              account:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                description: An Account in the same namespace, whose limits, budget, fixed address and keys then
                  apply.
              template:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                description: Which of the account's templates bounds it; by default, the first. Nothing is copied
                  from it.
              labels:
                additionalProperties:
                  maxLength: 128
                  type: string
                maxProperties: 16
                type: object
                x-kubernetes-validations:
                - message: a key may have 63 characters
                  rule: self.all(key, key.size() <= 63)
                description: The account's own labels, for lists and usage. They mean nothing to Kubernetes.
              expiresAt:
                format: date-time
                type: string
                description: When it ends. One that the API made is then deleted with its files; any other turns
                  Expired.
            type: object
            description: What the workspace should be. Every field is optional.
            default: {}
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              state:
                enum:
                - Starting
                - Running
                - Stopping
                - Stopped
                - Failed
                - Expired
                type: string
                description: The executor's state.
              account:
                type: string
                description: The account that has admitted it.
              accepted:
                additionalProperties:
                  type: string
                type: object
                description: 'Where a template must be kept to: a digest of each field as it was accepted.'
              plan:
                type: string
                description: The plan in force.
              start:
                enum:
                - OnDemand
                - OnApproval
                type: string
                description: How the executor is started.
              timeLeft:
                type: string
                description: How long the executor may still run. While it runs this is rounded down, to the minute
                  at most.
              budget:
                properties:
                  runtime:
                    description: How long the executor may run in one window.
                    maxLength: 24
                    pattern: ^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$
                    type: string
                  window:
                    description: How long a window lasts. It opens at the first start after the last one closed.
                    maxLength: 24
                    pattern: ^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$
                    type: string
                  secondsLeft:
                    description: '`timeLeft`, as a number.'
                    type: integer
                  renewsAt:
                    format: date-time
                    type: string
                    description: When the window closes; absent while none is open.
                required:
                - runtime
                - window
                - secondsLeft
                type: object
                description: Absent where the plan has none.
              keepsWork:
                description: Whether the jail's /work survives a stop.
                type: boolean
                default: false
              limits:
                properties:
                  cpu:
                    description: Processor time, in cores.
                    maxLength: 24
                    pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                    x-kubernetes-int-or-string: true
                  memory:
                    description: Memory.
                    maxLength: 24
                    pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                    x-kubernetes-int-or-string: true
                  storage:
                    description: The volume's size.
                    maxLength: 24
                    pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                    x-kubernetes-int-or-string: true
                required:
                - cpu
                - memory
                - storage
                type: object
                description: The spec's, with a default brought down to the plan's ceiling; and the volume's real
                  size.
              outgoingIP:
                type: string
                description: The address that the world sees, where it is known.
              url:
                type: string
                description: The workspace's base URL.
              storageKind:
                enum:
                - Persistent
                - Ephemeral
                type: string
                description: The kind in force. A volume that exists, or a pod that runs without one, wins over
                  the spec.
              volumeClaimName:
                type: string
                description: The PersistentVolumeClaim that holds the files.
              whenDeleted:
                enum:
                - Retain
                - Delete
                type: string
                description: What a deletion would do to the files now. It follows `spec.storage.whenDeleted` within
                  moments.
              system:
                properties:
                  image:
                    description: The image that the changes were made on. The workspace stays on it until a reset.
                    type: string
                  newerImage:
                    type: string
                    description: The image that the spec or the chart now asks for, and that a reset would bring.
                  savedAt:
                    format: date-time
                    type: string
                    description: When changes were last saved.
                  bytes:
                    type: integer
                    description: What they take of the volume.
                required:
                - image
                type: object
                description: The changes to the system that the volume holds, from `storage.keepSystem` or from
                  a snapshot.
              keys:
                description: The keys, in the order of the spec.
                items:
                  properties:
                    name:
                      description: The key's name.
                      type: string
                    state:
                      description: Whether the key works.
                      enum:
                      - Active
                      - Expired
                      type: string
                    secretName:
                      type: string
                      description: For a minted key, the Secret with EXECBAY_URL and EXECBAY_KEY. Deleting it rotates
                        the key.
                  required:
                  - name
                  - state
                  type: object
                type: array
            type: object
            description: What the operator last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        type: object
        x-kubernetes-validations:
        - message: 'a Workspace''s name must have at most 63 characters and no dot: it is used as a label'
          rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: executors.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: Executor
    singular: executor
    plural: executors
    shortNames:
    - xe
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - name: Replicas
      type: integer
      jsonPath: .spec.replicas
    - name: State
      type: string
      jsonPath: .status.state
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Running")].reason
    - name: Pod
      type: string
      jsonPath: .status.podName
    - name: Stop at
      type: string
      jsonPath: .status.stopAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: The switch of the Workspace with the same name. The operator makes it; scale it to 0 or 1.
        properties:
          metadata:
            type: object
          spec:
            properties:
              replicas:
                description: 1 runs the workspace's pod and 0 stops it. Files on a volume are kept either way.
                maximum: 1
                minimum: 0
                type: integer
                default: 1
            type: object
            description: Whether the executor should run.
            default: {}
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              state:
                enum:
                - Starting
                - Running
                - Stopping
                - Stopped
                - Failed
                type: string
                description: The executor's state.
              replicas:
                description: How many pods it has that run commands.
                type: integer
                default: 0
              selector:
                type: string
                description: The label selector of its pods.
              podName:
                type: string
                description: Its pod.
              filesPodName:
                type: string
                description: The pod that serves files while the executor is off.
              stopAt:
                format: date-time
                type: string
                description: When the plan's budget runs out. Nothing is served after it.
              outgoingIP:
                type: string
                description: The address that the world sees, where it is known.
              sshPort:
                type: integer
                description: The port for direct SSH, drawn for each pod.
              stoppedPods:
                description: The UIDs of the last few pods that were ended by a stop, so that their commands can
                  say so.
                items:
                  type: string
                type: array
              endedPods:
                description: The last few pods that were restarted or evicted, the latest last.
                items:
                  properties:
                    uid:
                      description: The pod's.
                      type: string
                    reason:
                      description: '`Restarted`, on request, or `Evicted`, by Kubernetes.'
                      type: string
                    message:
                      description: The cause, in words. For an eviction it quotes Kubernetes.
                      type: string
                  required:
                  - uid
                  - reason
                  - message
                  type: object
                type: array
              reset:
                type: string
                description: Names the last reset of the system that was carried out.
              gatewayDigest:
                type: string
                description: The SHA-256 of the password by which the gateway knows this workspace.
              forwardingDigest:
                type: string
                description: The same, for the password with which the gateway itself reaches the hosts of `credentials`.
              configured:
                type: string
                description: A digest of the container and the settings that it last took, so that they are sent
                  only once.
              sandboxConfigured:
                type: string
                description: The same, for the sandbox container.
              keptRuntime:
                type: string
                description: A digest of the supervisor's copy on the volume, with which the next pod starts sooner.
            type: object
            description: What the operator last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sharelinks.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: ShareLink
    singular: sharelink
    plural: sharelinks
    shortNames:
    - sl
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Workspace
      type: string
      jsonPath: .spec.workspace
    - name: Path
      type: string
      jsonPath: .spec.path
    - name: State
      type: string
      jsonPath: .status.state
    - name: Expires
      type: string
      jsonPath: .spec.expiresAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: One file of a workspace that anyone with the URL may download.
        properties:
          metadata:
            type: object
          spec:
            properties:
              workspace:
                description: A Workspace in the same namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              path:
                description: A file, relative to /workspace. The link serves whatever is there at the time.
                maxLength: 4096
                pattern: ^[^\x00]+$
                type: string
                x-kubernetes-validations:
                - message: must not contain ..
                  rule: '!self.matches(''(^|/)[.][.](/|$)'')'
                - message: must be under /workspace
                  rule: '!self.startsWith(''/'') || self.startsWith(''/workspace/'')'
                - message: must name a file
                  rule: '!self.matches(''(^|/)[.]?$'')'
              expiresAt:
                format: date-time
                type: string
                description: When the link stops working; by default, never.
              issuer:
                properties:
                  name:
                    description: The credential, such as `key:agent`, `account:acme/app` or `password`.
                    maxLength: 160
                    type: string
                  identity:
                    description: Changes when the credential does, which ends what the old one made.
                    maxLength: 64
                    type: string
                required:
                - name
                - identity
                type: object
                description: Set by the API on the links that it makes. The operator deletes those once they are
                  dead.
            required:
            - workspace
            - path
            type: object
            description: What is shared.
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              state:
                enum:
                - Pending
                - Active
                - Expired
                type: string
                description: Whether the link works.
              url:
                type: string
                description: Anyone who has it can download the file.
            type: object
            description: What the operator last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accessrequests.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: AccessRequest
    singular: accessrequest
    plural: accessrequests
    shortNames:
    - ar
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Workspace
      type: string
      jsonPath: .spec.workspace
    - name: Capability
      type: string
      jsonPath: .spec.capability
    - name: Ref
      type: string
      jsonPath: .spec.ref
    - name: Host
      type: string
      jsonPath: .spec.host
    - name: Requester
      type: string
      jsonPath: .spec.requester.name
    - name: State
      type: string
      jsonPath: .status.state
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: What an agent asks its workspace's owner for. Set spec.decision to Approved or Denied.
        properties:
          metadata:
            type: object
          spec:
            properties:
              workspace:
                description: A Workspace in the same namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              capability:
                description: What is asked for.
                enum:
                - executor.start
                - executor.run
                - secrets.use
                - egress.allow
                type: string
              ref:
                maxLength: 515
                pattern: ^vault://[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$
                type: string
                description: For `secrets.use`, the one secret.
              host:
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: 'is a URL: write only its host, such as github.com'
                  rule: '!self.contains(''://'')'
                - message: 'has a port: write only the host, which opens all of its ports'
                  rule: '!self.matches(''^[^:]+:[0-9]+$'')'
                - message: must be one host name (github.com), wildcard (*.python.org), address or range (192.0.2.0/24),
                    in ASCII and without spaces
                  rule: self.contains('://') || self.matches('^[^:]+:[0-9]+$') || self.matches('^([*][.])?([a-zA-Z0-9_-]+[.])*[a-zA-Z][a-zA-Z0-9_-]*[.]?$')
                    || isIP(self) || isCIDR(self)
                description: For `egress.allow`, the entry that joins the workspace's allow-list. Other capabilities
                  ignore it.
              reason:
                description: The agent's own words. Nothing has checked that they are true.
                maxLength: 1000
                type: string
                default: ''
              requester:
                properties:
                  name:
                    description: The credential, such as `key:agent`, `account:acme/app` or `password`.
                    maxLength: 160
                    type: string
                  identity:
                    description: Changes when the credential does, which ends what the old one made.
                    maxLength: 64
                    type: string
                required:
                - name
                - identity
                type: object
                description: The credential that asked, which alone gets the grant. A host opens for the whole workspace.
              duration:
                description: How long a grant lasts from its approval.
                maxLength: 24
                pattern: ^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$
                type: string
                default: 1h
              expiresAt:
                description: When the request lapses, unless it has been decided.
                format: date-time
                type: string
              decision:
                enum:
                - Approved
                - Denied
                type: string
                description: The owner's answer. Changing Approved to Denied revokes a grant.
              decidedAt:
                format: date-time
                type: string
                description: When it was first decided. The operator fills it in.
              startedAt:
                format: date-time
                type: string
                description: For `executor.start`, when the operator acted on it, which it does once.
            required:
            - workspace
            - capability
            - requester
            - expiresAt
            type: object
            x-kubernetes-validations:
            - message: ref goes with secrets.use, and only that
              rule: has(self.ref) == (self.capability == 'secrets.use')
            - message: a decision is final, except that Approved may become Denied
              rule: '!has(oldSelf.decision) || (has(self.decision) && self.decision in [oldSelf.decision, ''Denied''])'
            description: The request, and its answer.
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              state:
                enum:
                - Pending
                - Approved
                - Denied
                - Expired
                type: string
                description: A grant is `Approved` for as long as it and its credential last, and then `Expired`.
            type: object
            description: What the operator last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sshtargets.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: SSHTarget
    singular: sshtarget
    plural: sshtargets
    shortNames:
    - st
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Workspace
      type: string
      jsonPath: .spec.workspace
    - name: Ref
      type: string
      jsonPath: .spec.ref
    - name: Host
      type: string
      jsonPath: .spec.host
    - name: User
      type: string
      jsonPath: .spec.user
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A server on which a workspace's agents may run commands, with a key that they never see.
        properties:
          metadata:
            type: object
          spec:
            properties:
              host:
                description: A name or an address, with no user and no port.
                maxLength: 253
                pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                type: string
              user:
                description: The account to log in to.
                maxLength: 128
                pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.@+\\$]*$
                type: string
              port:
                description: The SSH server's port.
                maximum: 65535
                minimum: 1
                type: integer
                default: 22
              hostKey:
                maxLength: 4096
                pattern: (ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(256|384|521)) +AAAA[A-Za-z0-9+/]+={0,2}
                type: string
                description: "The server's public key, such as `ssh-ed25519 AAAA\u2026`. By default it is pinned\
                  \ at first contact."
              ref:
                description: What agents call it, as `host_ref`. Letter case does not matter.
                maxLength: 63
                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                type: string
              key:
                maxLength: 515
                pattern: ^vault://[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$
                type: string
                description: An SSHKey among the Workspace's `secrets`; by default, its only one. Bastions get the
                  same key.
              via:
                maxLength: 63
                pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                type: string
                description: The `ref` of another target, as a bastion.
              jump:
                properties:
                  host:
                    description: A name or an address, with no user and no port.
                    maxLength: 253
                    pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                    type: string
                  user:
                    description: The account to log in to.
                    maxLength: 128
                    pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.@+\\$]*$
                    type: string
                  port:
                    description: The SSH server's port.
                    maximum: 65535
                    minimum: 1
                    type: integer
                    default: 22
                  hostKey:
                    maxLength: 4096
                    pattern: (ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(256|384|521)) +AAAA[A-Za-z0-9+/]+={0,2}
                    type: string
                    description: "The server's public key, such as `ssh-ed25519 AAAA\u2026`. By default it is pinned\
                      \ at first contact."
                required:
                - host
                - user
                type: object
                description: A bastion that is not a target itself.
              notes:
                maxLength: 1000
                type: string
                description: Shown to agents.
              workspace:
                description: A Workspace in the same namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            required:
            - host
            - user
            - ref
            - workspace
            type: object
            x-kubernetes-validations:
            - message: set via or jump, not both
              rule: '!(has(self.via) && has(self.jump))'
            description: Where to connect, and how.
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
            description: What the operator last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: executorjobs.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: ExecutorJob
    singular: executorjob
    plural: executorjobs
    shortNames:
    - xj
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Workspace
      type: string
      jsonPath: .spec.workspace
    - name: Host
      type: string
      jsonPath: .spec.hostRef
    - name: State
      type: string
      jsonPath: .status.state
    - name: Exit code
      type: integer
      jsonPath: .status.exitCode
    - name: Error
      type: string
      jsonPath: .status.error
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: The record of one command in the jail or on an SSH target. The API makes it.
        properties:
          metadata:
            type: object
          spec:
            properties:
              workspace:
                description: A Workspace in the same namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              command:
                description: 'How the command starts. This is a record: nothing is ever run from it.'
                maxLength: 200
                type: string
              text:
                maxLength: 65536
                type: string
                description: "The whole of a longer command, with secrets masked, for the owner's console. `\u2026\
                  ` marks a cut."
              hostRef:
                type: string
                description: The SSH target; absent for a jail.
              fingerprint:
                type: string
                description: Tells a retry from another request with the same Idempotency-Key.
              requester:
                properties:
                  name:
                    description: The credential, such as `key:agent`, `account:acme/app` or `password`.
                    maxLength: 160
                    type: string
                  identity:
                    description: Changes when the credential does, which ends what the old one made.
                    maxLength: 64
                    type: string
                required:
                - name
                - identity
                type: object
                description: The credential that asked.
            required:
            - workspace
            - command
            - requester
            type: object
            description: What was asked for.
          status:
            properties:
              state:
                description: '`Done`: the command ran to its end, whatever its exit code. `Failed`: see `error`.'
                enum:
                - Queued
                - Running
                - Done
                - Failed
                type: string
                default: Queued
              exitCode:
                type: integer
                description: The command's.
              output:
                description: The first 64 KiB of stdout and stderr, with secrets masked.
                type: string
                default: ''
              truncated:
                description: Whether there was more.
                type: boolean
                default: false
              error:
                type: string
                description: Why it failed, as a code.
              message:
                type: string
                description: '`error`, in words.'
              startedAt:
                format: date-time
                type: string
                description: When its turn came.
              endedAt:
                format: date-time
                type: string
                description: When it was done, or failed.
              leaseUntil:
                format: date-time
                type: string
                description: The API replica that runs it keeps moving this on. Once it has passed, that replica
                  has vanished.
            type: object
            description: How far it has come.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sshsessions.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: SSHSession
    singular: sshsession
    plural: sshsessions
    shortNames:
    - ss
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Workspace
      type: string
      jsonPath: .spec.workspace
    - name: Issuer
      type: string
      jsonPath: .spec.issuer.name
    - name: Expires
      type: string
      jsonPath: .spec.expiresAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A public key that may log in to a workspace's jail. The API makes it; deleting it revokes the
          key.
        properties:
          metadata:
            type: object
          spec:
            properties:
              workspace:
                description: A Workspace in the same namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              publicKey:
                description: Its type and its Base64, with no comment.
                maxLength: 4096
                pattern: ^[!-~]+ AAAA[A-Za-z0-9+/]+={0,2}$
                type: string
              issuer:
                properties:
                  name:
                    description: The credential, such as `key:agent`, `account:acme/app` or `password`.
                    maxLength: 160
                    type: string
                  identity:
                    description: Changes when the credential does, which ends what the old one made.
                    maxLength: 64
                    type: string
                required:
                - name
                - identity
                type: object
                description: The credential that registered the key. A login has its permissions, and ends with
                  it.
              expiresAt:
                description: When the key stops working, and its connections are closed.
                format: date-time
                type: string
            required:
            - workspace
            - publicKey
            - issuer
            - expiresAt
            type: object
            description: Who may log in, and until when.
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaceports.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: WorkspacePort
    singular: workspaceport
    plural: workspaceports
    shortNames:
    - wport
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Workspace
      type: string
      jsonPath: .spec.workspace
    - name: Port
      type: integer
      jsonPath: .spec.port
    - name: Access
      type: string
      jsonPath: .spec.access
    - name: Issuer
      type: string
      jsonPath: .spec.issuer.name
    - name: Expires
      type: string
      jsonPath: .spec.expiresAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A web server in a workspace, shown at a URL of its own. The API makes it; deleting it ends
          the URL.
        properties:
          metadata:
            type: object
          spec:
            properties:
              workspace:
                description: A Workspace in the same namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              port:
                description: A TCP port on the pod's loopback.
                maximum: 65535
                minimum: 1
                type: integer
              access:
                description: '`Private` wants a key or a sign-in. With `Link`, the URL is enough.'
                enum:
                - Private
                - Link
                type: string
                default: Private
              keepHost:
                description: Whether the application sees the preview's own host name, and not `localhost`.
                type: boolean
                default: false
              issuer:
                properties:
                  name:
                    description: The credential, such as `key:agent`, `account:acme/app` or `password`.
                    maxLength: 160
                    type: string
                  identity:
                    description: Changes when the credential does, which ends what the old one made.
                    maxLength: 64
                    type: string
                required:
                - name
                - identity
                type: object
                description: The credential that opened the port, which ends with it.
              expiresAt:
                description: When the URL stops working, and its connections are closed.
                format: date-time
                type: string
            required:
            - workspace
            - port
            - issuer
            - expiresAt
            type: object
            description: What is shown, to whom, and until when.
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: connectedclients.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: ConnectedClient
    singular: connectedclient
    plural: connectedclients
    shortNames:
    - cclient
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Workspace
      type: string
      jsonPath: .spec.workspace
    - name: Client
      type: string
      jsonPath: .spec.client.name
    - name: Consented by
      type: string
      jsonPath: .spec.consentedBy.name
    - name: Expires
      type: string
      jsonPath: .spec.expiresAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: An MCP client that an owner has let into a workspace. The API makes it; deleting it ends its
          tokens.
        properties:
          metadata:
            type: object
          spec:
            properties:
              workspace:
                description: A Workspace in the same namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              client:
                properties:
                  name:
                    description: What the client calls itself. Nobody has checked it.
                    maxLength: 100
                    type: string
                  idSha256:
                    description: The hash of its client ID.
                    maxLength: 64
                    type: string
                  redirectURI:
                    description: Where the owner's browser took the code.
                    maxLength: 512
                    type: string
                required:
                - name
                - idSha256
                - redirectURI
                type: object
                description: Who was let in.
              consentedBy:
                properties:
                  name:
                    description: The credential, such as `key:agent`, `account:acme/app` or `password`.
                    maxLength: 160
                    type: string
                  identity:
                    description: Changes when the credential does, which ends what the old one made.
                    maxLength: 64
                    type: string
                required:
                - name
                - identity
                type: object
                description: The owner who let it in. The client's access ends with theirs.
              permissions:
                description: What the owner allowed.
                items:
                  enum:
                  - exec
                  - files
                  - links
                  - snapshots
                  - ports
                  type: string
                maxItems: 16
                type: array
              resource:
                maxLength: 512
                type: string
                description: The MCP endpoint that the tokens are for. Without it, both that lead to the workspace.
              code:
                properties:
                  sha256:
                    description: The hash of the authorization code.
                    maxLength: 64
                    type: string
                  challenge:
                    description: The PKCE challenge that it answers.
                    maxLength: 64
                    type: string
                required:
                - sha256
                - challenge
                type: object
                description: The code that is traded for the first tokens.
              tokens:
                properties:
                  familySha256:
                    description: The hash of the part that all of this client's refresh tokens share, by which a
                      used one is known.
                    maxLength: 64
                    type: string
                  refreshSha256:
                    description: The hash of the one refresh token that works.
                    maxLength: 64
                    type: string
                  accessSha256:
                    description: The hash of the newest access token.
                    maxLength: 64
                    type: string
                  issuedAt:
                    description: When those two were made.
                    format: date-time
                    type: string
                  earlierAccessSha256:
                    maxLength: 64
                    type: string
                    description: The hash of the access token before it, which calls on their way may still carry.
                  earlierIssuedAt:
                    format: date-time
                    type: string
                    description: When that one was made.
                required:
                - familySha256
                - refreshSha256
                - accessSha256
                - issuedAt
                type: object
                description: Set once the code has been used.
              expiresAt:
                description: When the code or the refresh token stops working. Each refresh moves it.
                format: date-time
                type: string
            required:
            - workspace
            - client
            - consentedBy
            - permissions
            - code
            - expiresAt
            type: object
            description: Who may do what, and the hashes of its tokens.
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspacesnapshots.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: WorkspaceSnapshot
    singular: workspacesnapshot
    plural: workspacesnapshots
    shortNames:
    - wsnap
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Workspace
      type: string
      jsonPath: .spec.workspace
    - name: State
      type: string
      jsonPath: .status.state
    - name: Bytes
      type: integer
      jsonPath: .status.bytes
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Expires
      type: string
      jsonPath: .spec.expiresAt
    - name: Account
      type: string
      jsonPath: .status.account
      priority: 1
    - name: Image
      type: string
      jsonPath: .status.image
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A workspace's files and the changes to its system, to go back to or to start others from.
        properties:
          metadata:
            type: object
          spec:
            properties:
              workspace:
                description: A Workspace in the same namespace. The snapshot is taken once, and outlives it.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: 'can''t be changed: make another snapshot'
                  rule: self == oldSelf
              description:
                maxLength: 200
                type: string
                description: What it is for, in your own words.
              expiresAt:
                format: date-time
                type: string
                description: When its bytes are freed; by default, never.
              account:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                description: The Account that the Workspace must belong to; by default, whichever it does.
                x-kubernetes-validations:
                - message: 'can''t be changed: make another snapshot'
                  rule: self == oldSelf
              issuer:
                properties:
                  name:
                    description: The credential, such as `key:agent`, `account:acme/app` or `password`.
                    maxLength: 160
                    type: string
                  identity:
                    description: Changes when the credential does, which ends what the old one made.
                    maxLength: 64
                    type: string
                required:
                - name
                - identity
                type: object
                description: Set by the API on the snapshots that it makes. Only those are deleted through it, or
                  at their end.
            required:
            - workspace
            type: object
            description: What to take, and for how long to keep it.
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              state:
                enum:
                - Pending
                - Taking
                - Ready
                - Failed
                - Expired
                type: string
                description: '`Ready`: it is stored whole. For `Pending` and `Failed`, the condition `Ready` has
                  the cause.'
              account:
                type: string
                description: The Account that it belongs to.
              image:
                type: string
                description: The image that its changes were made on.
              workspaceImage:
                type: string
                description: Its Workspace's `spec.image`, if that had one.
              template:
                type: string
                description: Its Workspace's `spec.template`.
              volumeClaimName:
                type: string
                description: The claim that it was taken of.
              bytes:
                type: integer
                description: Its size in the store, with what it shares with other snapshots.
              newBytes:
                type: integer
                description: How much of that the store did not have yet.
              takenAt:
                format: date-time
                type: string
                description: When the capture began.
              storedAs:
                type: string
                description: Where its index is in the store.
              container:
                type: string
                description: The life of the container that it was taken in.
            type: object
            description: What the snapshot worker last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspacepools.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: WorkspacePool
    singular: workspacepool
    plural: workspacepools
    shortNames:
    - wp
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.size
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - name: Size
      type: integer
      jsonPath: .spec.size
    - name: Ready
      type: integer
      jsonPath: .status.ready
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Image
      type: string
      jsonPath: .spec.template.image
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Warm pods with their volumes. A new Workspace that names the pool takes one over.
        properties:
          metadata:
            type: object
          spec:
            properties:
              size:
                description: How many warm pods wait.
                maximum: 500
                minimum: 0
                type: integer
                default: 1
              template:
                properties:
                  image:
                    maxLength: 512
                    pattern: ^\S+$
                    type: string
                    description: Any Linux image. The default has Bash, Python, Node, git and build tools.
                  resources:
                    properties:
                      limits:
                        properties:
                          cpu:
                            description: Processor time, in cores.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 50m
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''50m''))'
                            default: 1750m
                          memory:
                            description: Memory for all commands together. Near it, the largest process is killed.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 128Mi
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''128Mi''))'
                            default: 2560Mi
                          ephemeral-storage:
                            description: Disk outside /workspace and /root. Past it, Kubernetes evicts the pod.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 128Mi
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''128Mi''))'
                            default: 10Gi
                        type: object
                        description: 'The most that the workspace may use. It also takes extended resources, such
                          as `nvidia.com/gpu: 1`.'
                        x-kubernetes-preserve-unknown-fields: true
                        default: {}
                      requests:
                        properties:
                          cpu:
                            description: Processor time, in cores.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 0
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                            default: 50m
                          memory:
                            description: Memory.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 0
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                            default: 128Mi
                          ephemeral-storage:
                            description: Disk outside /workspace and /root.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 0
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                            default: 128Mi
                        type: object
                        description: What the scheduler sets aside. A request above its limit counts as the limit.
                        default: {}
                    type: object
                    description: Processor, memory and disk. A change takes effect at the next start.
                    default: {}
                  nodeSelector:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    maxProperties: 32
                    type: object
                    description: Labels that the pod's node must have.
                  tolerations:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          type: string
                          description: The taint's key; none matches every key.
                        operator:
                          enum:
                          - Equal
                          - Exists
                          type: string
                          description: How the value is compared.
                        value:
                          maxLength: 317
                          type: string
                          description: The taint's value.
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                          description: The taint's effect; none matches every effect.
                        tolerationSeconds:
                          type: integer
                          description: How long the pod stays after a `NoExecute` taint appears.
                      type: object
                    maxItems: 32
                    type: array
                    description: Taints that the pod's node may have.
                  affinity:
                    properties:
                      nodeAffinity:
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                description: One of these must hold.
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: &id001
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: &id002
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the node's labels. All must hold.
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the node's fields. All must hold.
                                  type: object
                                maxItems: 16
                                minItems: 1
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                            description: What must hold.
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                weight:
                                  description: How much it counts.
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the node's labels. All must hold.
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the node's fields. All must hold.
                                  type: object
                                  description: The nodes that are preferred.
                              required:
                              - weight
                              - preference
                              type: object
                            maxItems: 16
                            type: array
                            description: What should hold.
                        type: object
                        description: The nodes to run on.
                      podAffinity:
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                topologyKey:
                                  description: The label that nodes near each other share.
                                  maxLength: 317
                                  type: string
                                labelSelector:
                                  properties:
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                        type: string
                                      maxProperties: 16
                                      type: object
                                      description: Labels that the pods have.
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the pods' labels. All must hold.
                                  type: object
                                  description: The pods, in this namespace.
                                matchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they equal this pod.
                                mismatchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they differ from this pod.
                              required: &id003
                              - topologyKey
                              type: object
                            maxItems: 16
                            type: array
                            description: What must hold.
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                weight:
                                  description: How much it counts.
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                                podAffinityTerm:
                                  properties:
                                    topologyKey:
                                      description: The label that nodes near each other share.
                                      maxLength: 317
                                      type: string
                                    labelSelector:
                                      properties:
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                            type: string
                                          maxProperties: 16
                                          type: object
                                          description: Labels that the pods have.
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                description: The label or field.
                                                maxLength: 317
                                                type: string
                                              operator:
                                                description: How it is compared.
                                                enum: *id001
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 317
                                                  type: string
                                                maxItems: 64
                                                type: array
                                                description: What it is compared with.
                                            required: *id002
                                            type: object
                                          maxItems: 16
                                          type: array
                                          description: On the pods' labels. All must hold.
                                      type: object
                                      description: The pods, in this namespace.
                                    matchLabelKeys:
                                      items:
                                        maxLength: 317
                                        type: string
                                      maxItems: 64
                                      type: array
                                      description: Labels in which they equal this pod.
                                    mismatchLabelKeys:
                                      items:
                                        maxLength: 317
                                        type: string
                                      maxItems: 64
                                      type: array
                                      description: Labels in which they differ from this pod.
                                  required: *id003
                                  type: object
                                  description: The pods.
                              required: &id004
                              - weight
                              - podAffinityTerm
                              type: object
                            maxItems: 16
                            type: array
                            description: What should hold.
                        type: object
                        description: The pods to run near.
                      podAntiAffinity:
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                topologyKey:
                                  description: The label that nodes near each other share.
                                  maxLength: 317
                                  type: string
                                labelSelector:
                                  properties:
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                        type: string
                                      maxProperties: 16
                                      type: object
                                      description: Labels that the pods have.
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the pods' labels. All must hold.
                                  type: object
                                  description: The pods, in this namespace.
                                matchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they equal this pod.
                                mismatchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they differ from this pod.
                              required: *id003
                              type: object
                            maxItems: 16
                            type: array
                            description: What must hold.
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                weight:
                                  description: How much it counts.
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                                podAffinityTerm:
                                  properties:
                                    topologyKey:
                                      description: The label that nodes near each other share.
                                      maxLength: 317
                                      type: string
                                    labelSelector:
                                      properties:
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                            type: string
                                          maxProperties: 16
                                          type: object
                                          description: Labels that the pods have.
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                description: The label or field.
                                                maxLength: 317
                                                type: string
                                              operator:
                                                description: How it is compared.
                                                enum: *id001
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 317
                                                  type: string
                                                maxItems: 64
                                                type: array
                                                description: What it is compared with.
                                            required: *id002
                                            type: object
                                          maxItems: 16
                                          type: array
                                          description: On the pods' labels. All must hold.
                                      type: object
                                      description: The pods, in this namespace.
                                    matchLabelKeys:
                                      items:
                                        maxLength: 317
                                        type: string
                                      maxItems: 64
                                      type: array
                                      description: Labels in which they equal this pod.
                                    mismatchLabelKeys:
                                      items:
                                        maxLength: 317
                                        type: string
                                      maxItems: 64
                                      type: array
                                      description: Labels in which they differ from this pod.
                                  required: *id003
                                  type: object
                                  description: The pods.
                              required: *id004
                              type: object
                            maxItems: 16
                            type: array
                            description: What should hold.
                        type: object
                        description: The pods to run away from.
                    type: object
                    description: As in a pod, but without `namespaces` and `namespaceSelector`. The chart's holds
                      too.
                    externalDocs:
                      url: https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/
                  topologySpreadConstraints:
                    items:
                      properties:
                        topologyKey:
                          description: The label whose values are the domains.
                          maxLength: 317
                          type: string
                        maxSkew:
                          description: How many more pods one domain may have than another.
                          minimum: 1
                          type: integer
                        whenUnsatisfiable:
                          description: What happens past that.
                          enum:
                          - DoNotSchedule
                          - ScheduleAnyway
                          type: string
                        labelSelector:
                          properties:
                            matchLabels:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 16
                              type: object
                              description: Labels that the pods have.
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    description: The label or field.
                                    maxLength: 317
                                    type: string
                                  operator:
                                    description: How it is compared.
                                    enum: *id001
                                    type: string
                                  values:
                                    items:
                                      maxLength: 317
                                      type: string
                                    maxItems: 64
                                    type: array
                                    description: What it is compared with.
                                required: *id002
                                type: object
                              maxItems: 16
                              type: array
                              description: On the pods' labels. All must hold.
                          type: object
                          description: The pods that count. By default, all of execbay's in the namespace.
                        matchLabelKeys:
                          items:
                            maxLength: 317
                            type: string
                          maxItems: 64
                          type: array
                          description: Labels in which they equal this pod.
                        minDomains:
                          minimum: 1
                          type: integer
                          description: With fewer domains, the emptiest counts as having no pod.
                        nodeAffinityPolicy:
                          enum:
                          - Honor
                          - Ignore
                          type: string
                          description: Whether only nodes that the pod's affinity admits count.
                        nodeTaintsPolicy:
                          enum:
                          - Honor
                          - Ignore
                          type: string
                          description: Whether only nodes whose taints the pod tolerates count.
                      required:
                      - topologyKey
                      - maxSkew
                      - whenUnsatisfiable
                      type: object
                    maxItems: 8
                    type: array
                    description: As in a pod, beside the chart's. Without a `labelSelector`, all of execbay's pods
                      count.
                    externalDocs:
                      url: https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/
                  priorityClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: A PriorityClass that the chart's `workspacePods.allowed` lists.
                  podLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    maxProperties: 32
                    type: object
                    description: Labels for the pod, whose keys the chart's `workspacePods.allowed` lists.
                  podAnnotations:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    maxProperties: 32
                    type: object
                    description: Annotations for the pod, whose keys the chart's `workspacePods.allowed` lists.
                  runtimeClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: A RuntimeClass, such as one for gVisor or Kata Containers.
                  imagePullSecrets:
                    items:
                      properties:
                        name:
                          description: A Secret in the workspace's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    description: Credentials for pulling `image`, beside those in the chart's values.
                  mounts:
                    items:
                      properties:
                        claim:
                          description: 'A PersistentVolumeClaim in the same namespace, with the label `execbay.dev/mountable:
                            "true"`.'
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        path:
                          description: Where commands find it, such as /data. It can't be in /workspace, /root or
                            the system's own folders.
                          maxLength: 256
                          pattern: ^(/\.?[A-Za-z0-9_-][A-Za-z0-9_.-]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: must be a place of its own, such as /data, and not in or above /workspace,
                              /root, /work, /execbay, /var/lib/execbay, /tmp/.execbay, /dev, /proc, /sys, /run,
                              /var/run, /etc, /usr/local/share/ca-certificates, /bin, /sbin, /lib, /lib64, /usr/bin,
                              /usr/sbin, /usr/lib, /usr/lib64
                            rule: '!self.matches(''^((/workspace|/root|/work|/execbay|/var/lib/execbay|/tmp/[.]execbay|/dev|/proc|/sys|/run|/var/run|/etc|/usr/local/share/ca-certificates|/bin|/sbin|/lib|/lib64|/usr/bin|/usr/sbin|/usr/lib|/usr/lib64)(/.*)?|/tmp|/usr|/usr/local|/usr/local/share|/var|/var/lib)$'')'
                        readOnly:
                          description: Keeps commands from changing it. By default they can.
                          type: boolean
                      required:
                      - claim
                      - path
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - claim
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: no mount may be at or inside the path of another
                      rule: self.all(a, self.exists_one(b, (b.path + '/').startsWith(a.path + '/')))
                    description: Claims that commands see, such as a data set. A change takes effect at the next
                      start.
                  allowSudo:
                    type: boolean
                    description: Lets setuid programs such as sudo work, so any user in the workspace may become
                      its root.
                  sandbox:
                    type: boolean
                    description: With `false` the pod has no `sandbox` container and no disk for /work, so no jails
                      and no SSH.
                  shareWithSandbox:
                    description: Lets commands read /work, and jails read /workspace. A change takes effect at the
                      next start.
                    type: boolean
                    default: false
                  storage:
                    properties:
                      kind:
                        description: '`Ephemeral` makes no claim: the files are on the node''s disk, and go at every
                          stop and restart.'
                        enum:
                        - Persistent
                        - Ephemeral
                        type: string
                        default: Persistent
                      size:
                        description: The volume's size. It grows where its class allows that, and never shrinks.
                        maxLength: 24
                        pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 1Mi
                          rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''1Mi''))'
                        default: 10Gi
                      storageClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: The volume's class; by default, the cluster's.
                      keepSystem:
                        type: boolean
                        description: Gives the pods more time to save when they are evicted. Workspaces need not
                          agree with it.
                    type: object
                    description: The volume for /workspace and /root.
                    default: {}
                  from:
                    properties:
                      snapshot:
                        description: A WorkspaceSnapshot in the same namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - snapshot
                    type: object
                    description: What each pod is prepared with before it counts as ready.
                type: object
                description: What they are made from. A Workspace gets one only if it asks for the same.
                default: {}
            type: object
            description: How many pods, and of what kind.
            default: {}
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              replicas:
                description: How many pods it has.
                type: integer
                default: 0
              ready:
                description: How many of them can be taken now.
                type: integer
                default: 0
              selector:
                type: string
                description: The label selector of its pods.
            type: object
            description: What the operator last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        type: object
        x-kubernetes-validations:
        - message: 'a WorkspacePool''s name must have at most 63 characters and no dot: it is used as a label'
          rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accounts.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: Account
    singular: account
    plural: accounts
    shortNames:
    - acct
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Plan
      type: string
      jsonPath: .status.plan
    - name: Workspaces
      type: integer
      jsonPath: .status.used.workspaces
    - name: Limit
      type: integer
      jsonPath: .spec.limits.workspaces
    - name: Running
      type: integer
      jsonPath: .status.used.running
    - name: Storage
      type: string
      jsonPath: .status.used.storage
    - name: Time left
      type: string
      jsonPath: .status.timeLeft
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Outgoing IP
      type: string
      jsonPath: .status.outgoingIP
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A team or an application, which makes workspaces with one key, inside these limits.
        properties:
          metadata:
            type: object
          spec:
            properties:
              plan:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
                description: A plan from the chart's values; by default, the namespace's. All workspaces share its
                  budget.
              limits:
                properties:
                  workspaces:
                    description: How many workspaces it may have, running or not.
                    maximum: 5000
                    minimum: 0
                    type: integer
                    default: 100
                  running:
                    maximum: 5000
                    minimum: 0
                    type: integer
                    description: How many of them may run at once; by default, all.
                  storage:
                    maxLength: 24
                    pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                    x-kubernetes-int-or-string: true
                    description: The sum of their `storage.size`; by default, any. The jails' /work volumes are
                      not counted.
                  snapshots:
                    description: How many snapshots it may have.
                    maximum: 5000
                    minimum: 0
                    type: integer
                    default: 100
                type: object
                description: Lowering one takes nothing away that exists.
                default: {}
              templates:
                description: WorkspaceTemplates in the same namespace. The first is the default; without any, a
                  built-in one.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              keys:
                description: The API keys. Removing one revokes it.
                items:
                  properties:
                    name:
                      description: The key's name, unique in the account.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    sha256:
                      maxLength: 64
                      pattern: ^[0-9a-fA-F]{64}$
                      type: string
                      description: The SHA-256 of a key of your own, `xa_<namespace>_<account>_<random>`. Without
                        it, one is minted.
                    expiresAt:
                      format: date-time
                      type: string
                      description: When the key stops working.
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                default:
                - name: app
              members:
                description: The people who may sign in to its console. Removing one takes effect at once.
                items:
                  properties:
                    group:
                      maxLength: 256
                      minLength: 1
                      type: string
                      description: A group of the identity provider.
                    email:
                      maxLength: 254
                      pattern: ^[^@\s]+@[^@\s]+$
                      type: string
                      description: One person's address, which the identity provider must have verified.
                    role:
                      description: An Owner is the owner of each of the account's workspaces. A Viewer changes nothing.
                      enum:
                      - Owner
                      - Viewer
                      type: string
                  required:
                  - role
                  type: object
                  x-kubernetes-validations:
                  - message: set group or email, and not both
                    rule: has(self.group) != has(self.email)
                maxItems: 256
                type: array
              passwordsSecret:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                description: A Secret as `execbay password --account --manifest` prints. By default, <name>.account.passwords.
              e2b:
                properties:
                  publicPorts:
                    description: Whether the address from `get_host(port)` is enough to visit a sandbox's server,
                      with no token.
                    type: boolean
                    default: false
                type: object
                description: For the sandboxes that E2B's SDKs make.
                default: {}
            type: object
            description: What the account may do. Every field is optional.
            default: {}
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              plan:
                type: string
                description: The plan in force.
              used:
                properties:
                  workspaces:
                    description: How many it has.
                    type: integer
                    default: 0
                  running:
                    description: How many of them are starting or running.
                    type: integer
                    default: 0
                  storage:
                    description: The sum of their `storage.size`.
                    maxLength: 24
                    pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                    x-kubernetes-int-or-string: true
                    default: '0'
                  snapshots:
                    description: How many snapshots it has, but for failed and expired ones.
                    type: integer
                    default: 0
                type: object
                description: What is used of `spec.limits`.
              timeLeft:
                type: string
                description: How long its workspaces may still run. While one does this is rounded down, to the
                  minute at most.
              budget:
                properties:
                  runtime:
                    description: How long the executor may run in one window.
                    maxLength: 24
                    pattern: ^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$
                    type: string
                  window:
                    description: How long a window lasts. It opens at the first start after the last one closed.
                    maxLength: 24
                    pattern: ^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$
                    type: string
                  secondsLeft:
                    description: '`timeLeft`, as a number.'
                    type: integer
                  renewsAt:
                    format: date-time
                    type: string
                    description: When the window closes; absent while none is open.
                required:
                - runtime
                - window
                - secondsLeft
                type: object
                description: Absent where the plan has none.
              stopAt:
                format: date-time
                type: string
                description: 'While a workspace runs: when the budget stops them all.'
              outgoingIP:
                type: string
                description: Its fixed address, once a workspace has asked for one.
              keys:
                description: The keys, in the order of the spec.
                items:
                  properties:
                    name:
                      description: The key's name.
                      type: string
                    state:
                      description: Whether the key works.
                      enum:
                      - Active
                      - Expired
                      type: string
                    secretName:
                      type: string
                      description: For a minted key, the Secret with EXECBAY_URL and EXECBAY_KEY. Deleting it rotates
                        the key.
                  required:
                  - name
                  - state
                  type: object
                type: array
            type: object
            description: What the operator last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        type: object
        x-kubernetes-validations:
        - message: 'a Account''s name must have at most 63 characters and no dot: it is used as a label'
          rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspacetemplates.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: WorkspaceTemplate
    singular: workspacetemplate
    plural: workspacetemplates
    shortNames:
    - wt
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Image
      type: string
      jsonPath: .spec.workspace.image
    - name: Pool
      type: string
      jsonPath: .spec.workspace.pool
    - name: Max TTL
      type: string
      jsonPath: .spec.maxTTL
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: What an account's workspaces are made from, and how far a caller may depart from that.
        properties:
          metadata:
            type: object
          spec:
            properties:
              workspace:
                description: A Workspace's spec. `start` is OnDemand by default, and the files are always deleted
                  with it.
                properties:
                  image:
                    maxLength: 512
                    pattern: ^\S+$
                    type: string
                    description: Any Linux image. The default has Bash, Python, Node, git and build tools.
                  resources:
                    properties:
                      limits:
                        properties:
                          cpu:
                            description: Processor time, in cores.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 50m
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''50m''))'
                            default: 1750m
                          memory:
                            description: Memory for all commands together. Near it, the largest process is killed.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 128Mi
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''128Mi''))'
                            default: 2560Mi
                          ephemeral-storage:
                            description: Disk outside /workspace and /root. Past it, Kubernetes evicts the pod.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 128Mi
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''128Mi''))'
                            default: 10Gi
                        type: object
                        description: 'The most that the workspace may use. It also takes extended resources, such
                          as `nvidia.com/gpu: 1`.'
                        x-kubernetes-preserve-unknown-fields: true
                        default: {}
                      requests:
                        properties:
                          cpu:
                            description: Processor time, in cores.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 0
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                            default: 50m
                          memory:
                            description: Memory.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 0
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                            default: 128Mi
                          ephemeral-storage:
                            description: Disk outside /workspace and /root.
                            maxLength: 24
                            pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be at least 0
                              rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''0''))'
                            default: 128Mi
                        type: object
                        description: What the scheduler sets aside. A request above its limit counts as the limit.
                        default: {}
                    type: object
                    description: Processor, memory and disk. A change takes effect at the next start.
                    default: {}
                  nodeSelector:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    maxProperties: 32
                    type: object
                    description: Labels that the pod's node must have.
                  tolerations:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          type: string
                          description: The taint's key; none matches every key.
                        operator:
                          enum:
                          - Equal
                          - Exists
                          type: string
                          description: How the value is compared.
                        value:
                          maxLength: 317
                          type: string
                          description: The taint's value.
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                          description: The taint's effect; none matches every effect.
                        tolerationSeconds:
                          type: integer
                          description: How long the pod stays after a `NoExecute` taint appears.
                      type: object
                    maxItems: 32
                    type: array
                    description: Taints that the pod's node may have.
                  affinity:
                    properties:
                      nodeAffinity:
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                description: One of these must hold.
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: &id001
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            - Gt
                                            - Lt
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: &id002
                                        - key
                                        - operator
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the node's labels. All must hold.
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the node's fields. All must hold.
                                  type: object
                                maxItems: 16
                                minItems: 1
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                            description: What must hold.
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                weight:
                                  description: How much it counts.
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the node's labels. All must hold.
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the node's fields. All must hold.
                                  type: object
                                  description: The nodes that are preferred.
                              required:
                              - weight
                              - preference
                              type: object
                            maxItems: 16
                            type: array
                            description: What should hold.
                        type: object
                        description: The nodes to run on.
                      podAffinity:
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                topologyKey:
                                  description: The label that nodes near each other share.
                                  maxLength: 317
                                  type: string
                                labelSelector:
                                  properties:
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                        type: string
                                      maxProperties: 16
                                      type: object
                                      description: Labels that the pods have.
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the pods' labels. All must hold.
                                  type: object
                                  description: The pods, in this namespace.
                                matchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they equal this pod.
                                mismatchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they differ from this pod.
                              required: &id003
                              - topologyKey
                              type: object
                            maxItems: 16
                            type: array
                            description: What must hold.
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                weight:
                                  description: How much it counts.
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                                podAffinityTerm:
                                  properties:
                                    topologyKey:
                                      description: The label that nodes near each other share.
                                      maxLength: 317
                                      type: string
                                    labelSelector:
                                      properties:
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                            type: string
                                          maxProperties: 16
                                          type: object
                                          description: Labels that the pods have.
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                description: The label or field.
                                                maxLength: 317
                                                type: string
                                              operator:
                                                description: How it is compared.
                                                enum: *id001
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 317
                                                  type: string
                                                maxItems: 64
                                                type: array
                                                description: What it is compared with.
                                            required: *id002
                                            type: object
                                          maxItems: 16
                                          type: array
                                          description: On the pods' labels. All must hold.
                                      type: object
                                      description: The pods, in this namespace.
                                    matchLabelKeys:
                                      items:
                                        maxLength: 317
                                        type: string
                                      maxItems: 64
                                      type: array
                                      description: Labels in which they equal this pod.
                                    mismatchLabelKeys:
                                      items:
                                        maxLength: 317
                                        type: string
                                      maxItems: 64
                                      type: array
                                      description: Labels in which they differ from this pod.
                                  required: *id003
                                  type: object
                                  description: The pods.
                              required: &id004
                              - weight
                              - podAffinityTerm
                              type: object
                            maxItems: 16
                            type: array
                            description: What should hold.
                        type: object
                        description: The pods to run near.
                      podAntiAffinity:
                        properties:
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                topologyKey:
                                  description: The label that nodes near each other share.
                                  maxLength: 317
                                  type: string
                                labelSelector:
                                  properties:
                                    matchLabels:
                                      additionalProperties:
                                        maxLength: 63
                                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                        type: string
                                      maxProperties: 16
                                      type: object
                                      description: Labels that the pods have.
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            description: The label or field.
                                            maxLength: 317
                                            type: string
                                          operator:
                                            description: How it is compared.
                                            enum: *id001
                                            type: string
                                          values:
                                            items:
                                              maxLength: 317
                                              type: string
                                            maxItems: 64
                                            type: array
                                            description: What it is compared with.
                                        required: *id002
                                        type: object
                                      maxItems: 16
                                      type: array
                                      description: On the pods' labels. All must hold.
                                  type: object
                                  description: The pods, in this namespace.
                                matchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they equal this pod.
                                mismatchLabelKeys:
                                  items:
                                    maxLength: 317
                                    type: string
                                  maxItems: 64
                                  type: array
                                  description: Labels in which they differ from this pod.
                              required: *id003
                              type: object
                            maxItems: 16
                            type: array
                            description: What must hold.
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                weight:
                                  description: How much it counts.
                                  maximum: 100
                                  minimum: 1
                                  type: integer
                                podAffinityTerm:
                                  properties:
                                    topologyKey:
                                      description: The label that nodes near each other share.
                                      maxLength: 317
                                      type: string
                                    labelSelector:
                                      properties:
                                        matchLabels:
                                          additionalProperties:
                                            maxLength: 63
                                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                            type: string
                                          maxProperties: 16
                                          type: object
                                          description: Labels that the pods have.
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                description: The label or field.
                                                maxLength: 317
                                                type: string
                                              operator:
                                                description: How it is compared.
                                                enum: *id001
                                                type: string
                                              values:
                                                items:
                                                  maxLength: 317
                                                  type: string
                                                maxItems: 64
                                                type: array
                                                description: What it is compared with.
                                            required: *id002
                                            type: object
                                          maxItems: 16
                                          type: array
                                          description: On the pods' labels. All must hold.
                                      type: object
                                      description: The pods, in this namespace.
                                    matchLabelKeys:
                                      items:
                                        maxLength: 317
                                        type: string
                                      maxItems: 64
                                      type: array
                                      description: Labels in which they equal this pod.
                                    mismatchLabelKeys:
                                      items:
                                        maxLength: 317
                                        type: string
                                      maxItems: 64
                                      type: array
                                      description: Labels in which they differ from this pod.
                                  required: *id003
                                  type: object
                                  description: The pods.
                              required: *id004
                              type: object
                            maxItems: 16
                            type: array
                            description: What should hold.
                        type: object
                        description: The pods to run away from.
                    type: object
                    description: As in a pod, but without `namespaces` and `namespaceSelector`. The chart's holds
                      too.
                    externalDocs:
                      url: https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/
                  topologySpreadConstraints:
                    items:
                      properties:
                        topologyKey:
                          description: The label whose values are the domains.
                          maxLength: 317
                          type: string
                        maxSkew:
                          description: How many more pods one domain may have than another.
                          minimum: 1
                          type: integer
                        whenUnsatisfiable:
                          description: What happens past that.
                          enum:
                          - DoNotSchedule
                          - ScheduleAnyway
                          type: string
                        labelSelector:
                          properties:
                            matchLabels:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxProperties: 16
                              type: object
                              description: Labels that the pods have.
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    description: The label or field.
                                    maxLength: 317
                                    type: string
                                  operator:
                                    description: How it is compared.
                                    enum: *id001
                                    type: string
                                  values:
                                    items:
                                      maxLength: 317
                                      type: string
                                    maxItems: 64
                                    type: array
                                    description: What it is compared with.
                                required: *id002
                                type: object
                              maxItems: 16
                              type: array
                              description: On the pods' labels. All must hold.
                          type: object
                          description: The pods that count. By default, all of execbay's in the namespace.
                        matchLabelKeys:
                          items:
                            maxLength: 317
                            type: string
                          maxItems: 64
                          type: array
                          description: Labels in which they equal this pod.
                        minDomains:
                          minimum: 1
                          type: integer
                          description: With fewer domains, the emptiest counts as having no pod.
                        nodeAffinityPolicy:
                          enum:
                          - Honor
                          - Ignore
                          type: string
                          description: Whether only nodes that the pod's affinity admits count.
                        nodeTaintsPolicy:
                          enum:
                          - Honor
                          - Ignore
                          type: string
                          description: Whether only nodes whose taints the pod tolerates count.
                      required:
                      - topologyKey
                      - maxSkew
                      - whenUnsatisfiable
                      type: object
                    maxItems: 8
                    type: array
                    description: As in a pod, beside the chart's. Without a `labelSelector`, all of execbay's pods
                      count.
                    externalDocs:
                      url: https://kubernetes.io/docs/concepts/scheduling-eviction/assign-pod-node/
                  priorityClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: A PriorityClass that the chart's `workspacePods.allowed` lists.
                  podLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    maxProperties: 32
                    type: object
                    description: Labels for the pod, whose keys the chart's `workspacePods.allowed` lists.
                  podAnnotations:
                    additionalProperties:
                      maxLength: 4096
                      type: string
                    maxProperties: 32
                    type: object
                    description: Annotations for the pod, whose keys the chart's `workspacePods.allowed` lists.
                  runtimeClassName:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: A RuntimeClass, such as one for gVisor or Kata Containers.
                  imagePullSecrets:
                    items:
                      properties:
                        name:
                          description: A Secret in the workspace's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    description: Credentials for pulling `image`, beside those in the chart's values.
                  mounts:
                    items:
                      properties:
                        claim:
                          description: 'A PersistentVolumeClaim in the same namespace, with the label `execbay.dev/mountable:
                            "true"`.'
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        path:
                          description: Where commands find it, such as /data. It can't be in /workspace, /root or
                            the system's own folders.
                          maxLength: 256
                          pattern: ^(/\.?[A-Za-z0-9_-][A-Za-z0-9_.-]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: must be a place of its own, such as /data, and not in or above /workspace,
                              /root, /work, /execbay, /var/lib/execbay, /tmp/.execbay, /dev, /proc, /sys, /run,
                              /var/run, /etc, /usr/local/share/ca-certificates, /bin, /sbin, /lib, /lib64, /usr/bin,
                              /usr/sbin, /usr/lib, /usr/lib64
                            rule: '!self.matches(''^((/workspace|/root|/work|/execbay|/var/lib/execbay|/tmp/[.]execbay|/dev|/proc|/sys|/run|/var/run|/etc|/usr/local/share/ca-certificates|/bin|/sbin|/lib|/lib64|/usr/bin|/usr/sbin|/usr/lib|/usr/lib64)(/.*)?|/tmp|/usr|/usr/local|/usr/local/share|/var|/var/lib)$'')'
                        readOnly:
                          description: Keeps commands from changing it. By default they can.
                          type: boolean
                      required:
                      - claim
                      - path
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - claim
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: no mount may be at or inside the path of another
                      rule: self.all(a, self.exists_one(b, (b.path + '/').startsWith(a.path + '/')))
                    description: Claims that commands see, such as a data set. A change takes effect at the next
                      start.
                  allowSudo:
                    type: boolean
                    description: Lets setuid programs such as sudo work, so any user in the workspace may become
                      its root.
                  sandbox:
                    type: boolean
                    description: With `false` the pod has no `sandbox` container and no disk for /work, so no jails
                      and no SSH.
                  shareWithSandbox:
                    description: Lets commands read /work, and jails read /workspace. A change takes effect at the
                      next start.
                    type: boolean
                    default: false
                  plan:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    description: A plan from the chart's values, such as solo or pro; by default, the account's
                      or the namespace's.
                  start:
                    enum:
                    - OnDemand
                    - OnApproval
                    type: string
                    description: Whether a command starts the executor, or only its owner. With a budget the default
                      is OnApproval.
                  idleTimeout:
                    maxLength: 24
                    pattern: ^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$
                    type: string
                    description: Stops the executor after this long with no command and no transfer, such as 30m;
                      by default, never.
                  suspend:
                    description: Holds the executor off, whatever its `replicas` say. Files on a volume are kept.
                    type: boolean
                    default: false
                  setup:
                    maxLength: 65536
                    pattern: ^[^\x00]*$
                    type: string
                    description: A shell script, run with `set -e` whenever the container starts, before the workspace
                      is Running.
                  env:
                    items:
                      properties:
                        name:
                          description: The variable's name.
                          maxLength: 256
                          pattern: ^[^=\x00]+$
                          type: string
                        value:
                          description: Its value, taken literally.
                          maxLength: 32768
                          pattern: ^[^\x00]*$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 100
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    description: Environment variables of `setup` and of every command. A change reaches the next
                      command.
                  caBundle:
                    maxLength: 65536
                    type: string
                    x-kubernetes-validations:
                    - message: must hold certificates in PEM form
                      rule: self.contains('-----BEGIN CERTIFICATE-----')
                    - message: holds a private key, which must stay out of a Workspace
                      rule: '!self.contains(''PRIVATE KEY-----'')'
                    description: Certificate authorities to trust beside the chart's, in PEM form. A change reaches
                      the next command.
                  maxProcesses:
                    description: Past this many processes, the command that has the most is killed.
                    maximum: 65536
                    minimum: 16
                    type: integer
                    default: 512
                  storage:
                    properties:
                      kind:
                        description: '`Ephemeral` makes no claim: the files are on the node''s disk, and go at every
                          stop and restart.'
                        enum:
                        - Persistent
                        - Ephemeral
                        type: string
                        default: Persistent
                      size:
                        description: The volume's size. It grows where its class allows that, and never shrinks.
                        maxLength: 24
                        pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 1Mi
                          rule: '!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity(''1Mi''))'
                        default: 10Gi
                      storageClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        description: The volume's class; by default, the cluster's.
                      whenDeleted:
                        description: What happens to the volume when the Workspace is deleted. One of the same name
                          finds it again.
                        enum:
                        - Retain
                        - Delete
                        type: string
                        default: Retain
                      keepSystem:
                        description: Keeps what commands change outside /workspace and /root too, such as packages
                          and users.
                        type: boolean
                        default: false
                    type: object
                    description: The volume that holds /workspace and /root.
                    default: {}
                  pool:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    description: A WorkspacePool to take a warm pod from, at the first start. Its template must
                      equal these fields.
                  from:
                    properties:
                      snapshot:
                        description: A WorkspaceSnapshot in the same namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - snapshot
                    type: object
                    description: What a new volume is filled from. A volume that exists is left as it is.
                  egress:
                    properties:
                      fixedIP:
                        description: Everything leaves from one address, which only its account shares. The plan
                          must allow it.
                        type: boolean
                        default: false
                      allow:
                        items:
                          maxLength: 255
                          type: string
                          x-kubernetes-validations:
                          - message: 'is a URL: write only its host, such as github.com'
                            rule: '!self.contains(''://'')'
                          - message: 'has a port: write only the host, which opens all of its ports'
                            rule: '!self.matches(''^[^:]+:[0-9]+$'')'
                          - message: must be one host name (github.com), wildcard (*.python.org), address or range
                              (192.0.2.0/24), in ASCII and without spaces
                            rule: self.contains('://') || self.matches('^[^:]+:[0-9]+$') || self.matches('^([*][.])?([a-zA-Z0-9_-]+[.])*[a-zA-Z][a-zA-Z0-9_-]*[.]?$')
                              || isIP(self) || isCIDR(self)
                        maxItems: 256
                        type: array
                        description: The only hosts, wildcards and ranges that can be reached. Empty means none;
                          absent, the internet.
                      upstreamProxy:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                        description: A proxy under the chart's `upstreamProxy.named`, to go through instead of the
                          usual one.
                    type: object
                    description: What commands may reach, and from which address. A change needs no restart.
                    default: {}
                  keys:
                    description: The API keys. Removing one revokes it.
                    items:
                      properties:
                        name:
                          description: The key's name, unique in the workspace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        permissions:
                          description: What the key may do; by default, exec, files, links and executor.run.
                          items:
                            enum:
                            - exec
                            - files
                            - links
                            - executor.run
                            - snapshots
                            - ports
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: set
                        sha256:
                          maxLength: 64
                          pattern: ^[0-9a-fA-F]{64}$
                          type: string
                          description: The SHA-256 of a key of your own, `xb_<namespace>_<workspace>_<random>`.
                            Without it, one is minted.
                        expiresAt:
                          format: date-time
                          type: string
                          description: When the key stops working.
                        secrets:
                          description: The secrets that the key may use.
                          items:
                            properties:
                              ref:
                                description: One of the Workspace's `secrets`.
                                maxLength: 515
                                pattern: ^vault://[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$
                                type: string
                              maxUses:
                                maximum: 2147483647
                                minimum: 0
                                type: integer
                                description: How many jobs, commands or requests with a credential may use it; by
                                  default, any number.
                            required:
                            - ref
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - ref
                          x-kubernetes-list-type: map
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    default:
                    - name: agent
                      permissions:
                      - exec
                      - files
                      - links
                      - executor.run
                  secrets:
                    description: The secrets that can be granted to a key.
                    items:
                      properties:
                        ref:
                          description: '`vault://<Secret>/<entry>`. The Secret needs the label execbay.dev/vault:
                            "true".'
                          maxLength: 515
                          pattern: ^vault://[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$
                          type: string
                        kind:
                          description: A jail gets a Value as a variable and a File as a private file. No pod gets
                            an SSHKey or a Header.
                          enum:
                          - Value
                          - File
                          - SSHKey
                          - Header
                          type: string
                        allowAgent:
                          description: Lets a command over direct SSH sign with this SSHKey, for any host that it
                            can reach.
                          type: boolean
                      required:
                      - ref
                      - kind
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - ref
                    x-kubernetes-list-type: map
                  credentials:
                    items:
                      properties:
                        name:
                          description: The credential's name, unique in the workspace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        url:
                          description: 'The real server: `https://`, a host, and a port and a path if need be. No
                            call leaves that path.'
                          maxLength: 512
                          pattern: ^https://([a-zA-Z0-9_.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[a-zA-Z0-9._~%@:+=,/-]*)?$
                          type: string
                        headers:
                          additionalProperties:
                            maxLength: 2048
                            pattern: ^[ -~]*$
                            type: string
                          description: "Set on every request. `${vault://\u2026}` in a value is one of the `secrets`,\
                            \ of the kind Header."
                          maxProperties: 16
                          type: object
                        basic:
                          properties:
                            username:
                              description: "It may hold `${vault://\u2026}`."
                              maxLength: 2048
                              pattern: ^[ -~]*$
                              type: string
                            password:
                              description: "Usually `${vault://\u2026}`."
                              maxLength: 2048
                              pattern: ^[ -~]*$
                              type: string
                          required:
                          - username
                          - password
                          type: object
                          description: Sets `Authorization` for HTTP Basic, which git servers and package indexes
                            take.
                        allow:
                          items:
                            properties:
                              methods:
                                items:
                                  enum:
                                  - GET
                                  - HEAD
                                  - POST
                                  - PUT
                                  - PATCH
                                  - DELETE
                                  - OPTIONS
                                  type: string
                                maxItems: 7
                                minItems: 1
                                type: array
                                description: By default, all of them. GET includes HEAD.
                              path:
                                description: Below `url`, with no query. `*` stays within one segment, but a last
                                  `/*` takes all that is below.
                                maxLength: 512
                                pattern: ^/[!->@-~]*$
                                type: string
                                x-kubernetes-validations:
                                - message: has **, and a last /* already takes all that is below
                                  rule: '!self.contains(''**'')'
                            type: object
                          maxItems: 32
                          type: array
                          description: A request must fit one of these; by default, all may pass.
                        rewriteLinks:
                          description: Turns links to `url` in HTML and JSON replies into the stand-in URL, as package
                            indexes need.
                          type: boolean
                        env:
                          description: The variable in which commands find the stand-in URL.
                          maxLength: 256
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                          type: string
                          x-kubernetes-validations:
                          - message: is a variable that commands need as it is
                            rule: '!(self in [''PATH'', ''HOME'', ''SHELL'', ''no_proxy'', ''NO_PROXY''])'
                      required:
                      - name
                      - url
                      - env
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                    x-kubernetes-validations:
                    - message: two credentials have the same env
                      rule: self.all(one, self.exists_one(other, other.env == one.env))
                    description: HTTPS servers that commands call through the gateway, which adds a token that they
                      never see.
                  passwordsSecret:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                    description: A Secret of hashes, as `execbay password --manifest` prints. By default, <name>.passwords.
                type: object
                x-kubernetes-validations:
                - message: a key of your own names one workspace, so a template's keys can't have sha256
                  rule: '!has(self.keys) || self.keys.all(key, !has(key.sha256))'
                default: {}
              images:
                description: Images that a caller may choose instead. `*` is any text without a slash; a last `/*`,
                  any at all.
                items:
                  maxLength: 512
                  pattern: ^[-A-Za-z0-9._:@/*]+$
                  type: string
                maxItems: 64
                type: array
              maxTTL:
                maxLength: 24
                pattern: ^[1-9][0-9]{0,4}[dhms]([0-9]{1,5}[hms]){0,3}$
                type: string
                description: The longest life of a workspace, from its creation, and the default. Without it there
                  is no end.
              targets:
                description: SSHTargets that each workspace gets, if the API makes it.
                items:
                  properties:
                    host:
                      description: A name or an address, with no user and no port.
                      maxLength: 253
                      pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                      type: string
                    user:
                      description: The account to log in to.
                      maxLength: 128
                      pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.@+\\$]*$
                      type: string
                    port:
                      description: The SSH server's port.
                      maximum: 65535
                      minimum: 1
                      type: integer
                    hostKey:
                      maxLength: 4096
                      pattern: (ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(256|384|521)) +AAAA[A-Za-z0-9+/]+={0,2}
                      type: string
                      description: "The server's public key, such as `ssh-ed25519 AAAA\u2026`. By default it is\
                        \ pinned at first contact."
                    ref:
                      description: What agents call it, as `host_ref`. Letter case does not matter.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    key:
                      maxLength: 515
                      pattern: ^vault://[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$
                      type: string
                      description: An SSHKey among the Workspace's `secrets`; by default, its only one. Bastions
                        get the same key.
                    via:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                      description: The `ref` of another target, as a bastion.
                    jump:
                      properties:
                        host:
                          description: A name or an address, with no user and no port.
                          maxLength: 253
                          pattern: ^([A-Za-z0-9_][-A-Za-z0-9_.]*|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)$
                          type: string
                        user:
                          description: The account to log in to.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9_][-A-Za-z0-9_.@+\\$]*$
                          type: string
                        port:
                          description: The SSH server's port.
                          maximum: 65535
                          minimum: 1
                          type: integer
                        hostKey:
                          maxLength: 4096
                          pattern: (ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(256|384|521)) +AAAA[A-Za-z0-9+/]+={0,2}
                          type: string
                          description: "The server's public key, such as `ssh-ed25519 AAAA\u2026`. By default it\
                            \ is pinned at first contact."
                      required:
                      - host
                      - user
                      type: object
                      description: A bastion that is not a target itself.
                    notes:
                      maxLength: 1000
                      type: string
                      description: Shown to agents.
                  required:
                  - host
                  - user
                  - ref
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - ref
                x-kubernetes-list-type: map
            type: object
            description: A change reaches only the workspaces that are made after it.
            default: {}
          status:
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes.
                type: integer
                default: -1
              conditions:
                description: '`Ready`: the cluster matches the spec. `Running`: commands can run now.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      description: The cause, and what to do about it.
                      type: string
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the resource that this describes.
                      type: integer
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              accounts:
                description: The accounts that list it.
                items:
                  type: string
                type: array
            type: object
            description: What the operator last saw.
            default: {}
          apiVersion:
            type: string
          kind:
            type: string
        type: object
        x-kubernetes-validations:
        - message: 'a WorkspaceTemplate''s name must have at most 63 characters and no dot: it is used as a label'
          rule: self.metadata.name.size() <= 63 && !self.metadata.name.contains('.')
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: consolesessions.execbay.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: execbay.dev
  scope: Namespaced
  names:
    kind: ConsoleSession
    singular: consolesession
    plural: consolesessions
    shortNames:
    - csess
    categories:
    - execbay
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Who
      type: string
      jsonPath: .spec.who
    - name: Workspace
      type: string
      jsonPath: .spec.password.workspace
    - name: Client
      type: string
      jsonPath: .spec.client
    - name: Expires
      type: string
      jsonPath: .spec.expiresAt
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A signed-in browser. The API makes it in the release's namespace; deleting it ends the session.
        properties:
          metadata:
            type: object
          spec:
            properties:
              who:
                description: The name in the audit trail, such as `user:lead@example.com`.
                maxLength: 160
                type: string
              claims:
                properties:
                  issuer:
                    description: The identity provider. The session ends when the chart names another.
                    maxLength: 2048
                    type: string
                  email:
                    maxLength: 254
                    type: string
                    description: Only an address that the provider has verified.
                  groups:
                    description: The person's groups when they signed in.
                    items:
                      maxLength: 256
                      type: string
                    maxItems: 100
                    type: array
                required:
                - issuer
                type: object
                description: What the identity provider said of the person.
              password:
                properties:
                  namespace:
                    description: Where the account or the workspace is.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  account:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    description: The Account whose password was given.
                  workspace:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    description: The Workspace whose password was given.
                  identity:
                    description: Changes when the password does, which ends the session.
                    maxLength: 64
                    type: string
                required:
                - namespace
                - identity
                type: object
                description: The password that opened the session instead.
              client:
                description: The address that signed in.
                maxLength: 64
                type: string
                default: ''
              browser:
                description: The browser's User-Agent.
                maxLength: 256
                type: string
                default: ''
              expiresAt:
                description: When the session ends.
                format: date-time
                type: string
              signedOut:
                description: Marks a cookie from a release that recorded no sessions as dead, until it would have
                  expired.
                type: boolean
                default: false
            required:
            - who
            - expiresAt
            type: object
            description: Who signed in, and until when.
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
{{- end }}
