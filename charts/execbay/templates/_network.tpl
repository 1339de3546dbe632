{{/* What the operator and the gateway both need to know. */}}
{{- define "execbay.networkEnv" -}}
{{- $network := omit .Values.network "closeServiceRanges" }}
{{- /* With the installer's rights, so that no server needs any that are cluster-wide. */}}
{{- if and .Values.network.closeServiceRanges .Values.installCRDs (.Capabilities.APIVersions.Has "networking.k8s.io/v1/ServiceCIDR") }}
{{- range (lookup "networking.k8s.io/v1" "ServiceCIDR" "" "").items }}
{{- $_ := set $network "closedRanges" (concat ($network.closedRanges | default list) .spec.cidrs) }}
{{- end }}
{{- end -}}
- name: EXECBAY_NETWORK
  value: {{ toJson $network | quote }}
- name: EXECBAY_EGRESS
  value: {{ toJson .Values.egress | quote }}
{{- end }}

{{/* With the longest address after it, this still fits a Service's name. */}}
{{- define "execbay.exitPrefix" -}}
{{ include "execbay.name" . | trunc 40 | trimSuffix "-" }}-exit-
{{- end }}

{{/* A Squid with its Service. Takes a dict of root, name, selector, port, and for an exit, address. */}}
{{- define "execbay.squid" -}}
{{- $root := .root }}
{{- $onNode := and .address (eq $root.Values.egress.provider "gateway") }}
{{- $pod := include "execbay.podSettings" (list $root "gateway") | fromYaml }}
{{- $logins := ternary (list) (include "execbay.logins" $root | fromJsonArray) (hasKey . "address") }}
{{- $bundle := ternary "" (include "execbay.caBundleSource" $root) (hasKey . "address") }}
{{- if $onNode }}
{{- /* Only the node that holds the address will do. */}}
{{- $_ := unset $pod "affinity" }}
{{- $_ := set $pod "nodeSelector" (.address.nodeSelector | default dict) }}
{{- $_ := merge $pod (dict "hostNetwork" true "dnsPolicy" "ClusterFirstWithHostNet") }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: {{ $root.Release.Namespace }}
  labels: {{- include "execbay.labels" $root | nindent 4 }}
spec:
  selector: {{- .selector | nindent 4 }}
  ports:
    - {name: proxy, port: 3128, targetPort: proxy}
    {{- if not .address }}
    - {name: credentials, port: 3129, targetPort: credentials}
    {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
  namespace: {{ $root.Release.Namespace }}
  labels: {{- include "execbay.labels" $root | nindent 4 }}
spec:
  {{- if .address }}
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  replicas: {{ $root.Values.gateway.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels: {{- .selector | nindent 6 }}
  template:
    metadata: {{- include "execbay.podMetadata" (list $root "gateway" .selector dict) | nindent 6 }}
    spec:
      {{- toYaml $pod | nindent 6 }}
      {{- if not .address }}
      topologySpreadConstraints: {{ include "execbay.spread" (list $root "gateway") }}
      {{- end }}
      volumes:
        - {name: tmp, emptyDir: {sizeLimit: 16Mi}}
        {{- with $logins }}
        - {name: logins, projected: {sources: {{ toJson . }}}}
        {{- end }}
        {{- with $bundle }}
        - {name: ca-bundle, configMap: {{ . }}}
        {{- end }}
      containers:
        - name: gateway
          {{- include "execbay.containerSettings" (list $root "gateway") | nindent 10 }}
          env:
            {{- include "execbay.env" $root | nindent 12 }}
            {{- include "execbay.networkEnv" $root | nindent 12 }}
            - name: EXECBAY_EXIT_HOST
              value: "{{ include "execbay.exitPrefix" $root }}{}.{{ $root.Release.Namespace }}.svc"
            {{- with .address }}
            - {name: EXECBAY_EXIT_FOR, value: {{ quote .public }}}
            {{- else }}
            - {name: EXECBAY_UPSTREAM_PROXIES, value: {{ include "execbay.upstreamProxies" $root | quote }}}
            {{- end }}
            {{- if $bundle }}
            - {name: EXECBAY_CA_BUNDLE_FILE, value: /etc/execbay/ca-bundle/ca.crt}
            {{- end }}
            - {name: EXECBAY_PORT, value: {{ quote .port }}}
            - {name: EXECBAY_POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: EXECBAY_NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
          ports:
            - {name: proxy, containerPort: {{ .port }}}
            {{- if not .address }}
            - {name: credentials, containerPort: 3129}
            {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $logins }}
            - {name: logins, mountPath: {{ include "execbay.loginsFolder" $root }}, readOnly: true}
            {{- end }}
            {{- if $bundle }}
            - {name: ca-bundle, mountPath: /etc/execbay/ca-bundle, readOnly: true}
            {{- end }}
          startupProbe:
            tcpSocket: {port: proxy}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            tcpSocket: {port: proxy}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- if not .address }}
          lifecycle:
            # Serves on until the Service has dropped this pod.
            preStop: {sleep: {seconds: 3}}
          {{- end }}
{{- end }}
