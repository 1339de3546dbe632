# Allows user namespaces, and so jails, on nodes whose settings you can't change otherwise: see docs/jail.md.
# It is privileged, and the change holds for every pod of the node. Narrow it with a nodeSelector if you can.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: execbay-user-namespaces, namespace: kube-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: execbay-user-namespaces}
  template:
    metadata:
      labels: {app.kubernetes.io/name: execbay-user-namespaces}
    spec:
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      initContainers:
        - name: allow
          # Any image with a shell will do.
          image: registry.example/team/execbay:0.1.0
          securityContext: {privileged: true, runAsUser: 0}
          command:
            - sh
            - -ec
            - |
              most=/proc/sys/user/max_user_namespaces
              restricted=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
              if [ "$(cat $most)" = 0 ]; then echo 16384 >$most; fi
              if [ -e $restricted ]; then echo 0 >$restricted; fi
      terminationGracePeriodSeconds: 0
      containers:
        - name: stay
          image: registry.example/team/execbay:0.1.0
          command: [sleep, infinity]
          resources:
            requests: {cpu: 1m, memory: 8Mi}
