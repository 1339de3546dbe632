# Settings for the Traefik that k3s brings. If the cluster has this object already, merge them into it.
apiVersion: helm.cattle.io/v1
kind: HelmChartConfig
metadata: {name: traefik, namespace: kube-system}
spec:
  valuesContent: |
    ports:
      websecure:
        transport:
          # For reading a whole request, an upload included.
          respondingTimeouts: {readTimeout: 3600s}
    service:
      # Keeps the caller's address.
      spec: {externalTrafficPolicy: Local}
