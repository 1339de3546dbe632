# Every field of the spec is optional: see `kubectl explain workspace.spec`.
apiVersion: execbay.dev/v1alpha1
kind: Workspace
metadata:
  name: demo
  namespace: workspaces
spec: {}
