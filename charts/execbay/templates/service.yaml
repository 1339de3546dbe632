{{- $ours := dict }}
{{- if .Values.ingress.backendConfig }}
{{- $_ := set $ours "cloud.google.com/backend-config" (dict "default" (include "execbay.name" .) | toJson) }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "execbay.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
  annotations: {{ mergeOverwrite $ours (.Values.service.annotations | default dict) | toJson }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "execbay.selector" (list . "api") | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
      {{- if and .Values.service.nodePort (ne .Values.service.type "ClusterIP") }}
      nodePort: {{ .Values.service.nodePort }}
      {{- end }}
