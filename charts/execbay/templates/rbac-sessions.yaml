{{- /* Sessions are kept in the release's own namespace, where no tenant can write one. */}}
{{- $name := printf "%s-api-sessions" (include "execbay.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
rules:
  - {apiGroups: [execbay.dev], resources: [consolesessions], verbs: [get, list, watch, create, delete]}
  {{- with (.Values.signIn).secretName }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ quote . }}], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "execbay.name" . }}-api, namespace: {{ quote .Release.Namespace }}}
