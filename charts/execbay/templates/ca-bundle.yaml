{{- with .Values.caBundle.pem }}
{{- if or (not (contains "-----BEGIN CERTIFICATE-----" .)) (contains "PRIVATE KEY-----" .) }}
{{- fail "caBundle.pem must hold certificates in PEM form, and no key. Give a file with --set-file." }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "execbay.name" $ }}-ca-bundle
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
data:
  {{ quote $.Values.caBundle.key }}: {{ toJson . }}
{{- end }}
