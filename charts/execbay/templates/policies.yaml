{{- /*
A namespace that denies by default must not close these. If it closed the probe's listener, every workspace
would pass for isolated, whatever its own policy did.
*/}}
{{- range $component, $ports := dict "operator" (list "health" "probe" "metrics") "gateway" (list "proxy" "credentials") "exit" (list "proxy") "snapshots" (list "metrics") }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "execbay.name" $ }}-{{ $component }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "execbay.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "execbay.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        {{- range $ports }}
        - {protocol: TCP, port: {{ . }}}
        {{- end }}
{{- end }}
