# Placeholders. In Git this is an ExternalSecret, a SealedSecret or a SOPS file that yields the same Secret.
apiVersion: v1
kind: Secret
metadata:
  name: shop
  labels: {execbay.dev/vault: "true"}
data:
  token: cmVwbGFjZSBtZQ==
  deploy-key: cmVwbGFjZSBtZQ==
