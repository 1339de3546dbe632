{{- /* Lets service accounts use an SCC. Takes a dict of root, name, scc, components, and namespace unless for all. */}}
{{- define "execbay.useSCC" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "execbay.labels" .root | nindent 4 }}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [{{ .scc }}], verbs: [use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "execbay.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  {{- range .components }}
  - {kind: ServiceAccount, name: {{ include "execbay.name" $.root }}-{{ . }}, namespace: {{ quote $.root.Release.Namespace }}}
  {{- end }}
{{- end }}

{{- if .Values.openshift.createSCC }}
{{- $scc := printf "%s-workspaces" (include "execbay.name" .) }}
{{- $profile := .Values.sandbox.profile | default "off" }}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ $scc }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
# With a priority it could be chosen for pods that a stricter one admits.
priority: 0
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
allowHostDirVolumePlugin: false
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
readOnlyRootFilesystem: false
# What the installer and a files pod take back after dropping all.
allowedCapabilities: [CHOWN, DAC_OVERRIDE, FOWNER, FSETID, MKNOD, SETFCAP]
defaultAddCapabilities: []
requiredDropCapabilities: [NET_RAW]
runAsUser: {type: RunAsAny}
seLinuxContext: {type: MustRunAs}
# An fsGroup would rewrite the modes of the workspace's files at every start.
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles:
  - runtime/default
  {{- if eq $profile "unconfined" }}
  - unconfined
  {{- else if eq $profile "localhost" }}
  - {{ print "localhost/" .Values.sandbox.localhost.seccomp | quote }}
  {{- end }}
volumes: [emptyDir, persistentVolumeClaim]

{{- /* OpenShift also checks whoever execs into a pod. The pods' own account gets nothing: any pod may run as it. */}}
{{- range ternary (list "") .Values.workspaceNamespaces .Values.clusterWide }}
{{- include "execbay.useSCC" (dict "root" $ "name" (print $scc "-scc") "scc" $scc "components" (list "api" "operator" "snapshots") "namespace" .) }}
{{- end }}
{{- if and .Values.egress.addresses (eq .Values.egress.provider "gateway") }}
{{- include "execbay.useSCC" (dict "root" . "name" (print (include "execbay.name" .) "-exits-scc") "scc" "hostnetwork-v2" "components" (list "gateway") "namespace" .Release.Namespace) }}
{{- end }}
{{- end }}
