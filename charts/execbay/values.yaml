image:
  # Where `hack/images --push` put the images `execbay` and `execbay-workspace`.
  registry: localhost
  # Both default to the chart's appVersion.
  tag: ""
  workspaceTag: ""
  pullPolicy: IfNotPresent

# For every pod, as `- name: my-secret`. Each Secret must exist in the release's namespace and in every
# workspace namespace.
imagePullSecrets: []

# The namespaces that may hold Workspaces. execbay can read every Secret in them, so keep them for that alone.
workspaceNamespaces: [workspaces]
# Creates those that are missing. An uninstall keeps them.
createNamespaces: true
# Serves Workspaces in every namespace instead, with cluster-wide rights over pods and Secrets.
clusterWide: false

# The address that agents use, with no path. By default the Ingress's, or else the Service's.
publicURL: ""
# Addresses or ranges of the proxies in front of the API, whose X-Forwarded-For is believed. Without them,
# everyone behind a proxy shares one limit on wrong passwords.
trustedProxies: []

# What a Workspace's spec.plan may name. Add your own, or change these; null removes one.
#   executor: false allows files and links only.
#   budget: the executor may run for `runtime` in each `window`. Without one it may always run.
#   fixedIP: whether a workspace may have a fixed outgoing address.
#   keepWork: whether the jail's /work survives a stop by the owner or for idleness.
#   ceilings: the most that a workspace may ask for, as cpu, memory and storage.
plans:
  free:
    executor: false
  solo:
    budget: {runtime: 1h, window: 6h}
  pro:
    budget: {runtime: 12h, window: 24h}
    fixedIP: true
    keepWork: true
  premium:
    fixedIP: true
    keepWork: true
# For a Workspace that names no plan, unless its namespace has a default of its own.
defaultPlan: premium
# Such as `interns: {default: solo, allowed: [free, solo]}`. A namespace that is not listed allows every plan.
namespacePlans: {}

# How long the pod that serves a stopped workspace's files stays after the last call.
filesIdleTimeout: 2m

accessRequests:
  # How long a request waits for its answer.
  expireAfter: 1h
  # Gets a POST for each new request. Give the URL, or a Secret in the release's namespace that has it as `url`.
  webhook:
    url: ""
    secretName: ""

service:
  type: ClusterIP
  port: 80
  # Only for the types NodePort and LoadBalancer; 0 lets Kubernetes choose.
  nodePort: 0
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  # Added to, and overriding, the chart's own for long waits and large uploads.
  annotations: {}
  tls:
    enabled: true
    # By default, <release>-tls.
    secretName: ""

api:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []

operator:
  resources:
    requests: {cpu: 50m, memory: 160Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []
