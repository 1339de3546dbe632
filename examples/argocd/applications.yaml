apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: execbay, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example.net/platform/execbay.git
    path: charts/execbay
    helm:
      valuesObject:
        image: {registry: registry.example/team}
  destination: {server: "https://kubernetes.default.svc", namespace: execbay}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: workspaces, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.net/platform/execbay.git", path: examples/gitops}
  destination: {server: "https://kubernetes.default.svc", namespace: workspaces}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # Until the first application has made the CRDs.
    retry: {limit: 10}
