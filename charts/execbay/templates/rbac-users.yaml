{{- if .Values.aggregateRoles }}
{{- /* A ShareLink's status is a credential, and a job holds its output, so viewers get neither. */}}
{{- $seen := list "workspaces" "workspacepools" "executors" "sshtargets" "accessrequests" "sshsessions" "workspaceports" "connectedclients" "workspacesnapshots" }}
{{- $scales := list "executors/scale" "workspacepools/scale" }}
{{- range $role := list "view" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "execbay.name" $ }}-{{ $role }}
  labels:
    {{- include "execbay.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [execbay.dev]
    {{- if eq $role "view" }}
    resources: {{ concat $seen $scales | toJson }}
    verbs: [get, list, watch]
    {{- else }}
    resources: {{ concat $seen $scales (list "sharelinks" "executorjobs") | toJson }}
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
    {{- end }}
  # They are the platform team's to write.
  - {apiGroups: [execbay.dev], resources: [accounts, workspacetemplates], verbs: [get, list, watch]}
{{- end }}
{{- end }}
