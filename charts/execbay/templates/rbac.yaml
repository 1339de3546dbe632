{{- /* On OpenShift, changing an object's owner takes the right to delete it. */}}
{{- define "execbay.rules.operator" -}}
- {apiGroups: [execbay.dev], resources: [workspacepools, accounts, workspacetemplates], verbs: [get, list, watch]}
- {apiGroups: [execbay.dev], resources: [workspaces], verbs: [get, list, watch, delete]}
- {apiGroups: [execbay.dev], resources: [executors], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [execbay.dev], resources: [workspaces/status, executors/status, sharelinks/status, accessrequests/status, sshtargets/status, workspacepools/status, accounts/status, workspacetemplates/status], verbs: [patch]}
- {apiGroups: [execbay.dev], resources: [sharelinks, sshsessions, workspaceports, connectedclients], verbs: [list, watch, delete]}
- {apiGroups: [execbay.dev], resources: [sshtargets], verbs: [list, watch, create, delete]}
- {apiGroups: [execbay.dev], resources: [executorjobs], verbs: [list, watch, patch, delete]}
- {apiGroups: [execbay.dev], resources: [accessrequests], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [pods, persistentvolumeclaims, secrets], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [events], verbs: [list, watch, create]}
- {apiGroups: [execbay.dev], resources: [workspacesnapshots], verbs: [get, list, watch]}
{{- end }}

{{- define "execbay.rules.api" -}}
- {apiGroups: [execbay.dev], resources: [workspaces], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [execbay.dev], resources: [accounts, workspacetemplates], verbs: [list, watch]}
- {apiGroups: [execbay.dev], resources: [executors], verbs: [list, watch, patch]}
- {apiGroups: [execbay.dev], resources: [accessrequests], verbs: [list, watch, create, patch]}
- {apiGroups: [execbay.dev], resources: [sharelinks, workspaceports, sshtargets], verbs: [list, watch, create, delete]}
- {apiGroups: [execbay.dev], resources: [executorjobs], verbs: [get, list, watch, create, patch]}
- {apiGroups: [execbay.dev], resources: [connectedclients], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [execbay.dev], resources: [sshsessions], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
{{- /* It writes hashes: of the keys that the console makes, and of the passwords that it changes. It also replaces minted keys. */}}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}
- {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
- {apiGroups: [execbay.dev], resources: [workspacesnapshots], verbs: [list, watch, create, patch, delete]}
{{- end }}

{{- define "execbay.rules.snapshots" -}}
- {apiGroups: [execbay.dev], resources: [workspacesnapshots], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [execbay.dev], resources: [workspacesnapshots/status], verbs: [patch]}
- {apiGroups: [execbay.dev], resources: [workspaces, accounts], verbs: [get, list, watch]}
- {apiGroups: [execbay.dev], resources: [executors], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
{{- end }}

{{- define "execbay.rules.gateway" -}}
- {apiGroups: [execbay.dev], resources: [workspaces, executors, accessrequests], verbs: [list, watch]}
{{- /* For credentials: their tokens, each pod's address, and the counts of uses. */}}
- {apiGroups: [""], resources: [secrets, pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch]}
{{- end }}

{{- $role := ternary "ClusterRole" "Role" .Values.clusterWide }}
{{- range $component := list "api" "gateway" "operator" "snapshots" }}
{{- $name := printf "%s-%s" (include "execbay.name" $) $component }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
  {{- with (get $.Values $component).serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- range $namespace := ternary (list "") $.Values.workspaceNamespaces $.Values.clusterWide }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
rules: {{- include (printf "execbay.rules.%s" $component) $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}

{{- $providers := dict "cilium" (list "cilium.io" "ciliumegressgatewaypolicies") "ovn-kubernetes" (list "k8s.ovn.org" "egressips") "antrea" (list "crd.antrea.io" "egresses") }}
{{- with get $providers .Values.egress.provider }}
{{- $name := printf "%s-egress" (include "execbay.name" $) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [{{ first . }}], resources: [{{ last . }}], verbs: [list, watch, create, patch, delete]}
  # To clear up after a namespace that was deleted, and its Role with it.
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "execbay.name" $ }}-operator, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
