apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: execbay, namespace: flux-system}
spec:
  url: https://git.example.net/platform/execbay.git
  ref: {branch: main}
  interval: 5m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: execbay, namespace: flux-system}
spec:
  releaseName: execbay
  targetNamespace: execbay
  install: {createNamespace: true}
  interval: 30m
  chart:
    spec:
      chart: charts/execbay
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: execbay}
  values:
    image: {registry: registry.example/team}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: workspaces, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: execbay}
  path: examples/gitops
  targetNamespace: workspaces
  interval: 10m
  # Until the release has made the CRDs.
  retryInterval: 30s
  prune: true
  wait: true
