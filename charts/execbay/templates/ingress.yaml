{{- if .Values.ingress.enabled }}
{{- $host := required "An Ingress needs ingress.host." .Values.ingress.host }}
{{- /* Calls wait for minutes, and uploads are streamed and have no size limit. */}}
{{- $ours := dict
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "3600"
  "nginx.ingress.kubernetes.io/proxy-send-timeout" "3600"
  "nginx.ingress.kubernetes.io/proxy-body-size" "0"
  "nginx.ingress.kubernetes.io/proxy-request-buffering" "off"
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.org/proxy-read-timeout" "3600s"
  "nginx.org/proxy-send-timeout" "3600s"
  "nginx.org/client-max-body-size" "0"
  "nginx.org/websocket-services" (include "execbay.name" $)
  "haproxy.org/timeout-server" "3600s"
  "haproxy.router.openshift.io/timeout" "3600s"
  "alb.ingress.kubernetes.io/healthcheck-path" "/api/alive"
}}
{{- /* Below the 620 s for which the API keeps an idle connection, or the ALB would send into one that closes. */}}
{{- $_ := set $ours "alb.ingress.kubernetes.io/load-balancer-attributes" "idle_timeout.timeout_seconds=600" }}
{{- if .Values.ingress.tls.enabled }}
{{- /* Traefik takes only the certificate from `tls`, and would also accept keys over plain HTTP. */}}
{{- $_ := set $ours "traefik.ingress.kubernetes.io/router.tls" "true" }}
{{- end }}
{{- $hosts := list $host }}
{{- with .Values.previews.domain }}
{{- $hosts = append $hosts (printf "*.%s" .) }}
{{- end }}
{{- range $name, $value := .Values.ingress.annotations }}
{{- if and (hasKey $ours $name) (not $value) }}
{{- $_ := unset $ours $name }}
{{- else }}
{{- $_ := set $ours $name $value }}
{{- end }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "execbay.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
  annotations: {{- toYaml $ours | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .Values.ingress.tls.enabled }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ .Values.ingress.tls.secretName | default (printf "%s-tls" .Release.Name) | quote }}
    {{- with .Values.previews.domain }}
    - hosts: [{{ last $hosts | quote }}]
      secretName: {{ $.Values.previews.tlsSecretName | default (printf "%s-previews-tls" $.Release.Name) | quote }}
    {{- end }}
  {{- end }}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "execbay.name" $ }}
                port: {name: http}
    {{- end }}
{{- end }}
