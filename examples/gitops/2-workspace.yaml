apiVersion: execbay.dev/v1alpha1
kind: Workspace
metadata: {name: shop}
spec:
  idleTimeout: 30m
  secrets:
    - {ref: "vault://shop/token", kind: Value}
    - {ref: "vault://shop/deploy-key", kind: SSHKey}
  keys:
    - name: agent
      secrets: [{ref: "vault://shop/token", maxUses: 1000}, {ref: "vault://shop/deploy-key"}]
