# docs/reference/values.md is made from this file: a key with a comment above it is one row.

image:
  # Where `hack/images --push` put the images `execbay` and `execbay-workspace`. Every pod pulls from it.
  registry: localhost
  # By default, the chart's appVersion.
  tag: ""
  # For `execbay-workspace`. By default, `image.tag`.
  workspaceTag: ""
  # For every pod.
  pullPolicy: IfNotPresent

# For every pod, as `[{name: my-secret}]`. Each Secret must exist in the release's namespace and in every
# workspace namespace.
imagePullSecrets: []

# The namespaces that may hold Workspaces; one elsewhere gets no status. execbay can read every Secret in
# them, so keep them for that alone.
workspaceNamespaces: [workspaces]
# Creates those that are missing. An uninstall keeps them.
createNamespaces: true
# Serves Workspaces in every namespace instead, with cluster-wide rights over pods and Secrets.
clusterWide: false
# With them comes an admission policy that guards retained files. Turn it off for each further release in a
# cluster, since only one can own them.
installCRDs: true

# The address that agents use, with no path. It goes into key Secrets. By default the Ingress's, or else the
# Service's.
publicURL: ""
# Addresses or ranges of the proxies in front of the API, whose X-Forwarded-For is believed. Without them,
# everyone behind a proxy shares one limit on wrong passwords.
trustedProxies: []

# What a Workspace's `spec.plan` may name. Add your own, or change these; null removes one.
# `executor: false` allows files and links only.
# `budget` lets the executor run for `runtime` in each `window`; without one it may always run.
# `fixedIP` allows a fixed outgoing address.
# `keepWork` lets the jail's /work survive a stop by the owner or for idleness.
# `ceilings` has the most that a workspace may ask for, as `cpu`, `memory` and `storage`, and as extended
# resources such as `nvidia.com/gpu: 1`, which are 0 unless set.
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

accounts:
  # Namespaces in which a Workspace runs only in an Account, and within one of that account's templates.
  requiredIn: []

workspacePods:
  # For executors', files and warm pods, like all under `workspacePods`. A change applies at the next start.
  annotations: {}
  # Laid over `annotations` while a pod waits in a pool. An empty value leaves one off.
  warmAnnotations: {}
  # Beside execbay's own.
  labels: {}
  # As in a pod. A template can add to it, but not contradict it.
  nodeSelector: {}
  # As in a pod, beside a template's.
  tolerations: []
  # As in a pod. It holds together with a template's.
  affinity: {}
  # As in a pod. Without a `labelSelector`, all of execbay's pods in the namespace count.
  topologySpreadConstraints: []
  # For a template that names none.
  priorityClassName: ""
  allowed:
    # The keys that a template's `podAnnotations` may have, whole or as `example.com/*`.
    annotations: []
    # The same for `podLabels`. List none by which a policy or a Service selects pods.
    labels: []
    # What a template's `priorityClassName` may be.
    priorityClassNames: []

upstreamProxy:
  # `http://host:port`. Workspaces without a fixed address, and the webhook, then go out through it.
  url: ""
  # A Secret in the release's namespace, with `username` and `password` for the proxy.
  secretName: ""
  # Names, each with those below it, and addresses or ranges that are reached without the proxy.
  noProxy: []
  # Passes on names that the cluster can't resolve. The proxy must then keep private ranges closed itself.
  resolvesNames: false
  # More proxies, each with the four values above, from which `spec.egress.upstreamProxy` may choose.
  named: {}

caBundle:
  # Certificate authorities that workspaces, jails, credentials and the webhook trust beside the public ones.
  pem: ""
  # Instead, a ConfigMap in the release's namespace that has them.
  configMapName: ""
  # Their key in that ConfigMap.
  key: ca.crt

# The user and group of execbay's own servers. null lets the cluster choose, as OpenShift must.
serverUser: 65532
openshift:
  # Makes a SecurityContextConstraints that admits workspace pods, and lets only execbay use it.
  createSCC: false

# How long the pod that serves a stopped workspace's files stays after the last call.
filesIdleTimeout: 2m

accessRequests:
  # How long a request waits for its answer.
  expireAfter: 1h
  webhook:
    # Gets a POST for each new request.
    url: ""
    # Instead, a Secret in the release's namespace that has the URL as `url`.
    secretName: ""

audit:
  # Puts the text of each command in the audit trail. A secret that execbay does not know is then logged too.
  commandText: false

network:
  # Runs workspaces even where the cluster does not enforce their NetworkPolicy.
  allowUnenforced: false
  # Closed ranges to open, by namespace, as `workspaces: [10.20.0.0/16]`.
  openRanges: {}
  # More ranges to close: those of pods, Services and nodes, where they are not private ones.
  closedRanges: []
  # With `installCRDs`, adds the cluster's ServiceCIDRs to those. Whoever installs must be allowed to list them.
  closeServiceRanges: true
  # Reachable on port 53, beside the cluster's resolver. This is NodeLocal DNSCache's usual address.
  resolvers: [169.254.20.10]

egress:
  # What gives a workspace its fixed address: `gateway`, `cilium`, `ovn-kubernetes` or `antrea`.
  provider: gateway
  # Each has `public`, what the world sees; `bind`, the node's own address behind a NAT; and `nodeSelector`.
  addresses: []
  # Reported for workspaces without a fixed address. Set it only if all traffic leaves from this one.
  clusterAddress: ""
  antrea:
    # The ExternalIPPool that holds the addresses, if Antrea is to assign them to nodes.
    externalIPPool: ""

gateway:
  # Of the proxy for allow-lists, fixed addresses and credentials.
  replicas: 2
  # Each fixed address takes a port on its node, from this one up.
  firstExitPort: 13128
  # As in a container.
  resources:
    requests: {cpu: 25m, memory: 128Mi}
    limits: {memory: 512Mi}
  # As in a pod.
  nodeSelector: {}
  # As in a pod.
  tolerations: []
  # As in a pod.
  affinity: {}
  # As in a pod, instead of a loose spread over nodes. The chart fills in a missing `labelSelector`.
  topologySpreadConstraints: []
  # As in a pod.
  priorityClassName: ""
  # Beside the chart's own.
  podLabels: {}
  # Likewise.
  podAnnotations: {}

sandbox:
  # For the container in which jails run: `unconfined`, `localhost` or `off`. docs/jail.md says what each
  # costs. Changes under `sandbox` apply when an executor next starts.
  profile: unconfined
  localhost:
    # For the profile `localhost`: the file from profiles/, as you installed it on the nodes.
    seccomp: execbay-sandbox.json
    # The same for AppArmor, or "" for nodes without it.
    appArmor: execbay-sandbox
  # For all of a workspace's jails together, and at most the workspace's own limit.
  cpu: 1
  # Likewise.
  memory: 2Gi
  # Of /work, and at most the workspace's own size.
  workSize: 10Gi

snapshots:
  # Runs the worker that takes and restores them. Without it there are no snapshots and no forks.
  enabled: true
  # `s3://bucket/prefix`. By default the bytes go to a volume. A change moves no snapshot.
  url: ""
  # The URL of an S3 server other than Amazon's.
  endpoint: ""
  # The bucket's; by default us-east-1.
  region: ""
  # A Secret in the release's namespace, with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  secretName: ""
  # Instead, to give the worker's service account a role in the cloud.
  serviceAccountAnnotations: {}
  volume:
    # For all snapshots together, unless there is a `url`. An uninstall keeps the volume.
    size: 20Gi
    # By default, the cluster's.
    storageClassName: ""
  # The most that one snapshot may take when compressed, with repeated contents counted each time.
  maxSize: 20Gi
  # As in a container.
  resources:
    requests: {cpu: 25m, memory: 128Mi}
    limits: {memory: 1Gi}
  # As in a pod. By default, the operator's.
  nodeSelector: {}
  # Likewise.
  tolerations: []
  # As in a pod.
  affinity: {}
  # As in a pod.
  priorityClassName: ""
  # Beside the chart's own.
  podLabels: {}
  # Likewise.
  podAnnotations: {}

ssh:
  # Direct SSH into the jail. The operator makes its Service, `<release>-ssh`.
  enabled: true
  # The `host` that clients are given. By default the Service's name, which works inside the cluster.
  publicHost: ""
  # Every workspace shares the range's first port, and the user name picks one. For cloud load balancers.
  onePort: false
  # Otherwise each running executor has one of the ports after the first. At most 20,000 apart.
  portRange: {first: 41000, last: 48999}
  service:
    # With `NodePort`, the range must lie inside the cluster's range of node ports.
    type: ClusterIP
    # As in a Service.
    annotations: {}
    # As in a Service.
    externalIPs: []
    # As in a Service.
    loadBalancerSourceRanges: []
  # Of the container `ssh` in each API pod.
  resources:
    requests: {cpu: 25m, memory: 128Mi}
    limits: {memory: 1Gi}

service:
  # Of the API's Service.
  type: ClusterIP
  # It speaks plain HTTP.
  port: 80
  # Only for the types `NodePort` and `LoadBalancer`; 0 lets Kubernetes choose.
  nodePort: 0
  # As in a Service.
  annotations: {}

ingress:
  # Makes an Ingress for the API.
  enabled: false
  # Required with it.
  host: ""
  # By default, the cluster's.
  className: ""
  # Added to, and overriding, the chart's own for long waits and large uploads. "" removes one of those.
  annotations: {}
  # For GKE's load balancers, which otherwise cut a call after 30 s. Other clusters lack this kind of resource.
  backendConfig: false
  tls:
    # The chart does not make the certificate.
    enabled: true
    # By default, `<release>-tls`.
    secretName: ""

# Single sign-on to the console, by OpenID Connect. Without it, members use their account's password.
# Register <publicURL>/console/sign-in/callback at the provider. See docs/sign-in.md.
signIn:
  # Exactly as the provider's tokens name it, such as https://accounts.google.com.
  issuer: ""
  clientID: ""
  # A Secret in the release's namespace, with the entry clientSecret. A public client needs none.
  secretName: ""
  # Beside openid. By default email and profile, and groups where the provider offers that.
  scopes: []
  # The claim that lists a person's groups.
  groupsClaim: groups

previews:
  # Each open port gets a host name under it, and the Ingress a wildcard rule. Use a domain that holds nothing
  # else of yours. Without it, ports get no URL.
  domain: ""
  # The certificate for `*.<domain>`. By default, `<release>-previews-tls`.
  tlsSecretName: ""

e2b:
  # Serves E2B's SDKs at `<publicURL>/api/e2b`, and under `previews.domain`. An account's key is their API key.
  enabled: true

# Adds execbay's resources to Kubernetes' own roles view, edit and admin. These are ClusterRoles.
aggregateRoles: true

monitoring:
  # Needs the Prometheus Operator. Metrics are always served, on port 9090 of the Service `<release>-metrics`.
  serviceMonitor: false
  # A PrometheusRule, which needs it too.
  alerts: false
  # For both, where your Prometheus selects by label.
  labels: {}
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false

api:
  # Any replica answers any call.
  replicas: 2
  # For each key or password, on each replica. It may save up two seconds' worth of calls.
  callsPerSecond: 500
  # How many calls of one key or password may be open at once, on each replica.
  openCalls: 256
  # How long a call waits for a workspace that is starting, before it gets 503. At most 60.
  startWaitSeconds: 60
  # Each Origin header that MCP accepts beside publicURL's, for desktop clients that send one.
  mcpOrigins: []
  # The hosts from which the API fetches an OAuth client's metadata document, such as claude.ai, or "*" for any
  # public one. Without any, clients register instead.
  oauthClientHosts: []
  # As in a container.
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}
  # As in a pod.
  nodeSelector: {}
  # As in a pod.
  tolerations: []
  # As in a pod.
  affinity: {}
  # As in a pod, instead of a loose spread over nodes. The chart fills in a missing `labelSelector`.
  topologySpreadConstraints: []
  # As in a pod.
  priorityClassName: ""
  # Beside the chart's own.
  podLabels: {}
  # Likewise.
  podAnnotations: {}

operator:
  # How many new workspaces from kubectl or Git may wait for a node and volumes at once. More start a large batch sooner
  # on slow storage, and make an agent's workspace wait longer behind it.
  startsAtOnce: 16
  # As in a container.
  resources:
    requests: {cpu: 50m, memory: 160Mi}
    limits: {memory: 512Mi}
  # As in a pod.
  nodeSelector: {}
  # As in a pod.
  tolerations: []
  # As in a pod.
  affinity: {}
  # As in a pod. The chart fills in a missing `labelSelector`.
  topologySpreadConstraints: []
  # As in a pod.
  priorityClassName: ""
  # Beside the chart's own.
  podLabels: {}
  # Likewise.
  podAnnotations: {}
