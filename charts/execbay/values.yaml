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

network:
  # Runs workspaces even where the cluster does not enforce their NetworkPolicy.
  allowUnenforced: false
  # Closed ranges to open, by namespace, as `workspaces: [10.20.0.0/16]`.
  openRanges: {}
  # More ranges to close: those of pods, Services and nodes, where they are not private ones.
  closedRanges: []
  # Reachable on port 53, beside the cluster's resolver. This is NodeLocal DNSCache's usual address.
  resolvers: [169.254.20.10]

egress:
  # What gives a workspace its fixed address: gateway, cilium, ovn-kubernetes or antrea.
  provider: gateway
  # Each has `public`, what the world sees; `bind`, the node's own address behind a NAT; and `nodeSelector`.
  addresses: []
  # Reported for workspaces without a fixed address. Set it only if all traffic leaves from this one.
  clusterAddress: ""
  antrea:
    externalIPPool: ""

# The proxy for allow-lists and fixed addresses.
gateway:
  replicas: 2
  # Each fixed address takes a port on its node, from this one up.
  firstExitPort: 13128
  resources:
    requests: {cpu: 25m, memory: 128Mi}
    limits: {memory: 512Mi}
  nodeSelector: {}
  tolerations: []

# The container in which jails run. Changes apply when an executor next starts.
sandbox:
  # unconfined, localhost or off: see docs/jail.md for what each costs.
  profile: unconfined
  # For `localhost`: the files in profiles/, as you installed them on the nodes. "" for nodes without AppArmor.
  localhost:
    seccomp: execbay-sandbox.json
    appArmor: execbay-sandbox
  # For all of a workspace's jails together. Each is brought down to the workspace's own limit.
  cpu: 1
  memory: 2Gi
  workSize: 10Gi

# Direct SSH into the jail. The operator makes its Service, <release>-ssh.
ssh:
  enabled: true
  # The `host` that clients are given. By default the Service's name, which works inside the cluster.
  publicHost: ""
  # Every workspace shares the range's first port, and the user name picks one. For cloud load balancers.
  onePort: false
  # Otherwise each running executor has one of the ports after the first.
  portRange: {first: 41000, last: 48999}
  service:
    # With NodePort, the range must lie inside the cluster's range of node ports.
    type: ClusterIP
    annotations: {}
    externalIPs: []
    loadBalancerSourceRanges: []
  resources:
    requests: {cpu: 25m, memory: 128Mi}
    limits: {memory: 1Gi}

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

# Adds execbay's resources to Kubernetes' own roles view, edit and admin. These are ClusterRoles.
aggregateRoles: true

# Metrics are always served, on port 9090 of the Service <release>-metrics.
monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # For both, where your Prometheus selects by label.
  labels: {}
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false

api:
  replicas: 2
  # For each key or password, on each replica. It may save up two seconds' worth of calls.
  callsPerSecond: 500
  openCalls: 256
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
