# The chart's values for OpenShift: see docs/platforms/openshift.md. Replace the host, twice, and the range.
# OpenShift chooses the user of execbay's own pods.
serverUser: null
openshift:
  createSCC: true
publicURL: https://execbay.apps.example
ingress:
  enabled: true
  host: execbay.apps.example
  className: openshift-default
  # The router ends TLS with its own certificate. For one of yours, turn `tls` on instead.
  annotations:
    route.openshift.io/termination: edge
  tls: {enabled: false}
# The cluster network, from which the router connects.
trustedProxies: [10.128.0.0/14]
egress:
  provider: ovn-kubernetes
