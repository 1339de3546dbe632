# The chart's values for the test network, which hack/cluster/outside makes.
network:
  openRanges:
    workspaces-open: [10.202.0.0/24, 10.244.0.0/16]
egress:
  addresses:
    - {public: 198.51.100.10, nodeSelector: {kubernetes.io/hostname: node}}
    - {public: 203.0.113.11, bind: 198.51.100.11, nodeSelector: {kubernetes.io/hostname: node}}
# The tests of single sign-on start a provider there, and make the Secret.
signIn: {issuer: "http://node.test:9080", clientID: execbay, secretName: sign-in}
