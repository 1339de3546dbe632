# kind insists on a manifest for the network. Here the network is pods.conflist and the enforcer, on the node.
apiVersion: v1
kind: ConfigMap
metadata: {name: no-kindnet, namespace: kube-system}
