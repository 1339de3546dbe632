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
  "haproxy.org/timeout-server" "3600s"
}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "execbay.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
  annotations: {{- mergeOverwrite $ours .Values.ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .Values.ingress.tls.enabled }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ .Values.ingress.tls.secretName | default (printf "%s-tls" .Release.Name) | quote }}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "execbay.name" . }}
                port: {name: http}
{{- end }}
