# The chart's values for k3s: see docs/platforms/k3s.md. Replace the host.
ingress:
  enabled: true
  host: execbay.example
  className: traefik
  annotations:
    traefik.ingress.kubernetes.io/router.entrypoints: websecure
# The pods' range, which holds Traefik.
trustedProxies: [10.42.0.0/16]
