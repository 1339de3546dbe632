{{- range .Values.trustedProxies }}
{{- if not (or (contains ":" .) (regexMatch "^((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])(/0*(3[0-2]|[12]?[0-9]))?$" .)) }}
{{- fail (printf "trustedProxies has %s, which is no address or range." .) }}
{{- end }}
{{- end }}
{{- with .Values.previews.domain }}
{{- range $host := list (urlParse (include "execbay.publicURL" $)).hostname $.Values.ingress.host }}
{{- if hasSuffix (printf ".%s" $.Values.previews.domain) (printf ".%s" (lower $host)) }}
{{- fail (printf "previews.domain must not hold the API's own host, %s: a preview is a stranger's site." $host) }}
{{- end }}
{{- end }}
{{- end }}
{{- $signIn := .Values.signIn | default dict }}
{{- if or $signIn.issuer $signIn.clientID $signIn.secretName }}
{{- if not (regexMatch "^https?://[^/@?#[:space:]]+[^?#[:space:]]*$" ($signIn.issuer | default "")) }}
{{- fail "signIn.issuer must be the provider's URL, such as https://accounts.google.com." }}
{{- end }}
{{- if not $signIn.clientID }}{{ fail "signIn.issuer needs signIn.clientID." }}{{ end }}
{{- end }}
{{- /* The API dials nothing but the identity provider, so only with one does it get these. */}}
{{- $bundle := and $signIn.issuer (include "execbay.caBundleSource" .) }}
{{- $login := and $signIn.issuer .Values.upstreamProxy.secretName }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "execbay.name" . }}-api
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.api.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "execbay.selector" (list . "api") | nindent 6 }}
  template:
    {{- $selector := include "execbay.selector" (list . "api") }}
    metadata: {{- include "execbay.podMetadata" (list . "api" $selector (dict "kubectl.kubernetes.io/default-container" "api")) | nindent 6 }}
    spec:
      {{- include "execbay.podSettings" (list . "api") | nindent 6 }}
      # A pod ends as soon as its calls, jobs and SSH connections have.
      terminationGracePeriodSeconds: 365
      topologySpreadConstraints: {{ include "execbay.spread" (list . "api") }}
      {{- if or $login $bundle }}
      volumes:
        {{- with $login }}
        - {name: login, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with $bundle }}
        - {name: ca-bundle, configMap: {{ . }}}
        {{- end }}
      {{- end }}
      containers:
        - name: api
          {{- include "execbay.containerSettings" (list . "api") | nindent 10 }}
          env:
            {{- include "execbay.env" . | nindent 12 }}
            {{- include "execbay.sshEnv" . | nindent 12 }}
            - name: EXECBAY_TRUSTED_PROXIES
              value: {{ toJson .Values.trustedProxies | quote }}
            - name: EXECBAY_REQUEST_LIFETIME
              value: {{ .Values.accessRequests.expireAfter | quote }}
            - {name: EXECBAY_CALLS_PER_SECOND, value: {{ int .Values.api.callsPerSecond | quote }}}
            - {name: EXECBAY_OPEN_CALLS, value: {{ int .Values.api.openCalls | quote }}}
            - {name: EXECBAY_START_WAIT_SECONDS, value: {{ int .Values.api.startWaitSeconds | quote }}}
            - {name: EXECBAY_HAS_SNAPSHOTS, value: {{ quote .Values.snapshots.enabled }}}
            - {name: EXECBAY_AUDIT_COMMAND_TEXT, value: {{ quote .Values.audit.commandText }}}
            - name: EXECBAY_CATALOGUE
              value: {{ include "execbay.catalogue" . | quote }}
            - {name: EXECBAY_PREVIEWS_DOMAIN, value: {{ quote .Values.previews.domain }}}
            - {name: EXECBAY_MCP_ORIGINS, value: {{ toJson .Values.api.mcpOrigins | quote }}}
            - {name: EXECBAY_OAUTH_CLIENT_HOSTS, value: {{ toJson .Values.api.oauthClientHosts | quote }}}
            {{- if $signIn.issuer }}
            - {name: EXECBAY_SIGN_IN, value: {{ toJson $signIn | quote }}}
            - name: EXECBAY_UPSTREAM_PROXIES
              value: {{ include "execbay.upstreamProxies" . | quote }}
            {{- end }}
            {{- if $bundle }}
            - {name: EXECBAY_CA_BUNDLE_FILE, value: /etc/execbay/ca-bundle/ca.crt}
            {{- end }}
          {{- if or $login $bundle }}
          volumeMounts:
            {{- if $login }}
            - {name: login, mountPath: {{ include "execbay.loginsFolder" . }}/default, readOnly: true}
            {{- end }}
            {{- if $bundle }}
            - {name: ca-bundle, mountPath: /etc/execbay/ca-bundle, readOnly: true}
            {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /api/alive, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /api/alive, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
        {{- if .Values.ssh.enabled }}
        - name: ssh
          {{- $container := include "execbay.containerSettings" (list . "api") | fromYaml }}
          {{- $_ := set $container "command" (list "python" "-m" "execbay_api.ssh") }}
          {{- toYaml (set $container "resources" .Values.ssh.resources) | nindent 10 }}
          env:
            {{- include "execbay.env" . | nindent 12 }}
            {{- include "execbay.sshEnv" . | nindent 12 }}
            - {name: EXECBAY_AUDIT_COMMAND_TEXT, value: {{ quote .Values.audit.commandText }}}
        {{- end }}
{{- if gt (int .Values.api.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "execbay.name" . }}-api
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "execbay.selector" (list . "api") | nindent 6 }}
{{- end }}
