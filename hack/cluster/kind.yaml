# hack/up fills in the port.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
    extraPortMappings:
      - {listenAddress: 127.0.0.1, hostPort: $PORT, containerPort: $PORT}
kubeadmConfigPatches:
  - |
    kind: KubeletConfiguration
    crashLoopBackOff: {maxContainerRestartPeriod: 1s}
    featureGates: {KubeletCrashLoopBackOffMax: true}
    maxPods: 250
    podPidsLimit: 2048
