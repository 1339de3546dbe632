# The chart's values for Google Kubernetes Engine: see docs/platforms/gke.md. Replace the host and the address.
ingress:
  enabled: true
  host: execbay.example
  backendConfig: true
  annotations:
    # GKE reads this, and ignores an Ingress that has only a className.
    kubernetes.io/ingress.class: gce
    kubernetes.io/ingress.allow-http: "false"
    kubernetes.io/ingress.global-static-ip-name: execbay
service:
  annotations:
    # The load balancer then reaches the pods, with no node port.
    cloud.google.com/neg: '{"ingress": true}'
# Google's front ends, and the static address above, which they add to X-Forwarded-For.
trustedProxies: [35.191.0.0/16, 130.211.0.0/22, 203.0.113.10]
# The autoscaler may move warm pods. It leaves workspaces alone as it is.
workspacePods:
  warmAnnotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
