apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /etc/kubernetes/ca.crt}}
cgroupDriver: systemd
clusterDNS: [10.200.0.1]
clusterDomain: cluster.local
podPidsLimit: 2048
registerWithTaints: [{key: lab.execbay.dev/second, effect: NoSchedule}]
resolvConf: ""
runtimeRequestTimeout: 10m
# Work at rest, which emulation makes costly.
cpuManagerReconcilePeriod: 10m
makeIPTablesUtilChains: false
syncFrequency: 5m
volumeStatsAggPeriod: 10m
