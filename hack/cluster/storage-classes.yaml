# Served by hack/devenv/provisioner.py.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: execbay.dev/local
---
# A tmpfs of exactly the requested size, for tests of a full disk.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: bounded}
provisioner: execbay.dev/local
