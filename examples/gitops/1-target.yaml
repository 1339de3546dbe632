# The order of these files does not matter: each resource waits for what it needs.
apiVersion: execbay.dev/v1alpha1
kind: SSHTarget
metadata: {name: shop-web1}
spec: {workspace: shop, ref: web1, host: web1.example.net, user: deploy}
---
apiVersion: execbay.dev/v1alpha1
kind: ShareLink
metadata: {name: shop-report}
spec: {workspace: shop, path: report.txt}
