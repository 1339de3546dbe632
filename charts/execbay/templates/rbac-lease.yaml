{{- /* In the release's own namespace: the Lease by which only one operator acts. */}}
{{- $operator := printf "%s-operator" (include "execbay.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $operator }}-lease
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  # On OpenShift, giving a restored Lease its owner takes the right to delete it.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $operator }}], verbs: [get, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $operator }}-lease
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $operator }}-lease}
subjects:
  - {kind: ServiceAccount, name: {{ $operator }}, namespace: {{ quote .Release.Namespace }}}
