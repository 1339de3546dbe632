# The chart's values for Amazon EKS: see docs/platforms/eks.md. Replace the host, the certificate and the ranges.
ingress:
  enabled: true
  host: execbay.example
  className: alb
  annotations:
    alb.ingress.kubernetes.io/scheme: internet-facing
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}]'
    alb.ingress.kubernetes.io/certificate-arn: arn:aws:acm:eu-west-1:111122223333:certificate/example
# The load balancer's subnets.
trustedProxies: [192.168.0.0/19, 192.168.32.0/19]
network:
  # With IPv6, the VPC's range: pods and nodes have public addresses in it.
  closedRanges: []
# An autoscaler leaves workspaces alone, and may move warm pods.
workspacePods:
  annotations:
    karpenter.sh/do-not-disrupt: "true"
  warmAnnotations:
    karpenter.sh/do-not-disrupt: ""
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
