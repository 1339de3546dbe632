# The chart's values on the local cluster. hack/up adds the images and the port.
workspaceNamespaces: [workspaces, workspaces-open, workspaces-quota]
# `kubectl port-forward` arrives from loopback, so tests can play a proxy through it.
trustedProxies: [127.0.0.1]
# For tests: plans that are measured in seconds, or that are small.
plans:
  devices:
    ceilings: {example.com/widget: 2}
  twenty:
    budget: {runtime: 20s, window: 1h}
  renewing:
    budget: {runtime: 3s, window: 20s}
  small:
    ceilings: {cpu: 1, memory: 1Gi, storage: 2Gi}
namespacePlans:
  workspaces-quota: {default: small, allowed: [free, small]}
# One that the image does not know, as on OpenShift.
serverUser: 54321
# Browsers and curl take every name under localhost for the loopback address.
previews: {domain: previews.localhost}
filesIdleTimeout: 10s
gateway: {replicas: 1}
