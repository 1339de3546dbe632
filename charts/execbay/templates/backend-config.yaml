{{- if .Values.ingress.backendConfig }}
apiVersion: cloud.google.com/v1
kind: BackendConfig
metadata:
  name: {{ include "execbay.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
spec:
  # For a whole call, however much it sends meanwhile.
  timeoutSec: 3600
  # A replica that is told to end finishes its calls within this time.
  connectionDraining: {drainingTimeoutSec: 60}
  healthCheck: {type: HTTP, requestPath: /api/alive}
{{- end }}
