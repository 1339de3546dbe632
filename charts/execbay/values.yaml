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
