# The chart's values on the local cluster. hack/up adds the images and the port.
workspaceNamespaces: [workspaces, workspaces-quota]
# `kubectl port-forward` arrives from loopback, so tests can play a proxy through it.
trustedProxies: [127.0.0.1]
