{{- if .Values.createNamespaces }}
{{- range $namespace := without .Values.workspaceNamespaces .Release.Namespace }}
{{- /* Helm refuses to take over a namespace that someone else made. */}}
{{- $found := lookup "v1" "Namespace" "" $namespace }}
{{- if or (not $found) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) $.Release.Name) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
  annotations:
    # Deleting it would delete every workspace's files.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}
{{- end }}
{{- end }}
