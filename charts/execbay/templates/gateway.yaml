{{- $name := printf "%s-gateway" (include "execbay.name" .) }}
{{- $selector := include "execbay.selector" (list . "gateway") }}
{{- include "execbay.squid" (dict "root" . "name" $name "selector" $selector "port" 3128) }}

{{- $taken := list .Values.egress.clusterAddress }}
{{- range $index, $address := .Values.egress.addresses }}
{{- range list $address.public $address.bind | compact | uniq }}
{{- if has . $taken }}{{ fail (printf "%s is in egress.addresses twice, or is also egress.clusterAddress." .) }}{{ end }}
{{- $taken = append $taken . }}
{{- end }}
{{- $exit := dict "root" $ "address" $address "port" (add $.Values.gateway.firstExitPort $index) }}
{{- $_ := set $exit "name" (print (include "execbay.exitPrefix" $) (replace "." "-" $address.public)) }}
{{- $_ := set $exit "selector" (printf "%s\nexecbay.dev/address: %q" (include "execbay.selector" (list $ "exit")) $address.public) }}
{{- include "execbay.squid" $exit }}
{{- end }}

{{- if gt (int .Values.gateway.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
