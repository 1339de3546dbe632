{{- define "execbay.name" -}}
{{- ternary .Release.Name (printf "%s-execbay" .Release.Name) (contains "execbay" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "execbay.labels" -}}
app.kubernetes.io/name: execbay
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "execbay.selector" -}}
app.kubernetes.io/name: execbay
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "execbay.image" -}}
{{ trimSuffix "/" .Values.image.registry }}/execbay:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "execbay.workspaceImage" -}}
{{ trimSuffix "/" .Values.image.registry }}/execbay-workspace:{{ .Values.image.workspaceTag | default .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "execbay.publicURL" -}}
{{- if .Values.publicURL -}}
{{ trimSuffix "/" .Values.publicURL }}
{{- else if .Values.ingress.enabled -}}
{{ ternary "https" "http" .Values.ingress.tls.enabled }}://{{ .Values.ingress.host }}
{{- else -}}
http://{{ include "execbay.name" . }}.{{ .Release.Namespace }}.svc{{ if ne (int .Values.service.port) 80 }}:{{ .Values.service.port }}{{ end }}
{{- end -}}
{{- end }}

{{- define "execbay.env" -}}
{{- if not (or .Values.clusterWide .Values.workspaceNamespaces) }}
{{- fail "List a namespace in workspaceNamespaces, or set clusterWide." }}
{{- end -}}
- name: EXECBAY_NAMESPACES
  value: {{ ternary (list) .Values.workspaceNamespaces .Values.clusterWide | toJson | quote }}
- name: EXECBAY_PUBLIC_URL
  value: {{ include "execbay.publicURL" . | quote }}
- name: EXECBAY_HAS_E2B
  value: {{ quote .Values.e2b.enabled }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "execbay.podSettings" -}}
{{- $root := first . }}
{{- $values := index $root.Values (last .) -}}
serviceAccountName: {{ include "execbay.name" $root }}-{{ last . }}
# A Service named execbay would otherwise set EXECBAY_* variables of its own.
enableServiceLinks: false
# Process 1 ignores a SIGTERM that comes before its handler, so no server is process 1.
shareProcessNamespace: true
securityContext:
  runAsNonRoot: true
  {{- with $root.Values.serverUser }}
  runAsUser: {{ int . }}
  runAsGroup: {{ int . }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson $root.Values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
{{- with $values.affinity }}
affinity: {{ toJson . }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "execbay.containerSettings" -}}
{{- $root := first . -}}
image: {{ include "execbay.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
command: [python, -m, execbay_{{ last . }}]
resources: {{ toJson (index $root.Values (last .)).resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What the operator and the API both need to know. */}}
{{- define "execbay.sshEnv" -}}
{{- $ports := sub .Values.ssh.portRange.last .Values.ssh.portRange.first }}
{{- if and (not .Values.ssh.onePort) (or (lt $ports 1) (gt $ports 20000)) }}
{{- fail "ssh.portRange: last must be from 1 to 20000 above first." }}
{{- end -}}
- name: EXECBAY_RELEASE_NAMESPACE
  value: {{ quote .Release.Namespace }}
- name: EXECBAY_SSH
  value: {{ set (omit .Values.ssh "resources") "name" (printf "%s-ssh" (include "execbay.name" .)) | toJson | quote }}
{{- end }}
