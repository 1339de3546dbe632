# An empty spec gives the key `app` and a built-in template. docs/new-team.md has an account with limits.
apiVersion: execbay.dev/v1alpha1
kind: Account
metadata:
  name: demo
  namespace: workspaces
spec: {}
