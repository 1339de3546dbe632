{{- /* In the release's own namespace: the Service for direct SSH, and the host key. */}}
{{- $prefix := include "execbay.name" . }}
{{- range $component := list "api" "operator" }}
{{- $name := printf "%s-%s-ssh" $prefix $component }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $prefix }}-ssh], verbs: [get]}
  {{- if eq $component "operator" }}
  - {apiGroups: [""], resources: [secrets, services], verbs: [create]}
  - {apiGroups: [""], resources: [services], resourceNames: [{{ $prefix }}-ssh], verbs: [get, patch, delete]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [{{ $prefix }}-operator], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $prefix }}-{{ $component }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
