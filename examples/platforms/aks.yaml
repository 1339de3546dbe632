# The chart's values for Azure Kubernetes Service: see docs/platforms/aks.md. Replace the host and the range.
ingress:
  enabled: true
  host: execbay.example
  # The NGINX of the application routing add-on.
  className: webapprouting.kubernetes.azure.com
# The pods' range, which holds that controller.
trustedProxies: [10.244.0.0/16]
# An autoscaler leaves workspaces alone, and may move warm pods.
workspacePods:
  annotations:
    karpenter.sh/do-not-disrupt: "true"
  warmAnnotations:
    karpenter.sh/do-not-disrupt: ""
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
