{{- with .Values.caBundle.pem }}
{{- if or (not (contains "-----BEGIN CERTIFICATE-----" .)) (contains "PRIVATE KEY-----" .) }}
{{- fail "caBundle.pem must hold certificates in PEM form, and no key. Give a file with --set-file." }}
{{- end }}
{{- /* A certificate begins with its length, so a lost line shows before the operator is replaced. */}}
{{- range $index, $block := regexFindAll "BEGIN CERTIFICATE-----[^-]*" . -1 }}
{{- $text := regexReplaceAll "BEGIN CERTIFICATE-----|\\s" $block "" }}
{{- $bytes := b64dec $text }}
{{- $head := ternary 4 3 (hasPrefix "MII" $text) }}
{{- if ne (printf "%04x" (substr 2 $head $bytes)) (printf "%04x" (sub (len $bytes) $head)) }}
{{- fail (printf "caBundle.pem has a damaged certificate, number %d." (add1 $index)) }}
{{- end }}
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
