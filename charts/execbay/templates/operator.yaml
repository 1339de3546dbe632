{{- $pullSecrets := list }}
{{- range .Values.imagePullSecrets }}{{ $pullSecrets = append $pullSecrets .name }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "execbay.name" . }}-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
spec:
  # Only the holder of a Lease acts, so a second one would just wait. Commands do not depend on it.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "execbay.selector" (list . "operator") | nindent 6 }}
  template:
    {{- /* A new bundle then reaches every workspace at once. */}}
    {{- $notes := ternary (dict) (dict "execbay.dev/ca-bundle" (sha256sum .Values.caBundle.pem)) (empty .Values.caBundle.pem) }}
    metadata: {{- include "execbay.podMetadata" (list . "operator" (include "execbay.selector" (list . "operator")) $notes) | nindent 6 }}
    spec:
      {{- include "execbay.podSettings" (list . "operator") | nindent 6 }}
      {{- if .Values.operator.topologySpreadConstraints }}
      topologySpreadConstraints: {{ include "execbay.spread" (list . "operator") }}
      {{- end }}
      {{- $logins := include "execbay.logins" . | fromJsonArray }}
      {{- $bundle := include "execbay.caBundleSource" . }}
      {{- if or $logins $bundle }}
      volumes:
        {{- with $logins }}
        - {name: logins, projected: {sources: {{ toJson . }}}}
        {{- end }}
        {{- with $bundle }}
        - {name: ca-bundle, configMap: {{ . }}}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          {{- include "execbay.containerSettings" (list . "operator") | nindent 10 }}
          env:
            {{- include "execbay.env" . | nindent 12 }}
            {{- include "execbay.networkEnv" . | nindent 12 }}
            {{- include "execbay.sshEnv" . | nindent 12 }}
            - name: EXECBAY_DEPLOYMENT
              value: {{ include "execbay.name" . }}-operator
            {{- /* An upgrade with --reuse-values lacks it, and 0 would let no workspace in. */}}
            {{- with .Values.operator.startsAtOnce }}
            - name: EXECBAY_STARTS_AT_ONCE
              value: {{ . | int | quote }}
            {{- end }}
            - name: EXECBAY_SANDBOX
              {{- /* YAML reads a bare `off` as false. */}}
              value: {{ set (deepCopy .Values.sandbox) "profile" (.Values.sandbox.profile | default "off") | toJson | quote }}
            - name: EXECBAY_RELEASE_LABELS
              value: {{ omit (include "execbay.selector" (list . "any") | fromYaml) "app.kubernetes.io/component" | toJson | quote }}
            - name: EXECBAY_GATEWAY_HOST
              value: {{ include "execbay.name" . }}-gateway.{{ .Release.Namespace }}.svc
            - name: EXECBAY_POD_IPS
              valueFrom: {fieldRef: {fieldPath: status.podIPs}}
            - name: EXECBAY_IMAGE
              value: {{ include "execbay.image" . | quote }}
            - name: EXECBAY_WORKSPACE_IMAGE
              value: {{ include "execbay.workspaceImage" . | quote }}
            - name: EXECBAY_IMAGE_PULL_POLICY
              value: {{ .Values.image.pullPolicy }}
            - name: EXECBAY_IMAGE_PULL_SECRETS
              value: {{ toJson $pullSecrets | quote }}
            - name: EXECBAY_CATALOGUE
              value: {{ include "execbay.catalogue" . | quote }}
            - name: EXECBAY_ACCOUNTS_REQUIRED_IN
              value: {{ toJson .Values.accounts.requiredIn | quote }}
            - name: EXECBAY_WORKSPACE_PODS
              value: {{ include "execbay.workspacePods" . | quote }}
            - name: EXECBAY_UPSTREAM_PROXIES
              value: {{ include "execbay.upstreamProxies" . | quote }}
            {{- if $bundle }}
            - {name: EXECBAY_CA_BUNDLE_FILE, value: /etc/execbay/ca-bundle/ca.crt}
            {{- end }}
            - name: EXECBAY_FILES_IDLE_TIMEOUT
              value: {{ .Values.filesIdleTimeout | quote }}
            {{- with .Values.accessRequests.webhook }}
            {{- if .secretName }}
            - name: EXECBAY_WEBHOOK_URL
              valueFrom:
                secretKeyRef: {name: {{ quote .secretName }}, key: url}
            {{- else if .url }}
            - name: EXECBAY_WEBHOOK_URL
              value: {{ quote .url }}
            {{- end }}
            {{- end }}
          {{- if or $logins $bundle }}
          volumeMounts:
            {{- if $logins }}
            - {name: logins, mountPath: {{ include "execbay.loginsFolder" . }}, readOnly: true}
            {{- end }}
            {{- if $bundle }}
            - {name: ca-bundle, mountPath: /etc/execbay/ca-bundle, readOnly: true}
            {{- end }}
          {{- end }}
          ports:
            - {name: health, containerPort: 8081}
            - {name: probe, containerPort: 8082}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
