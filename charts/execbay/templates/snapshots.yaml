{{- $values := .Values.snapshots }}
{{- if $values.enabled }}
{{- $name := printf "%s-snapshots" (include "execbay.name" .) }}
{{- $selector := include "execbay.selector" (list . "snapshots") }}
{{- $bundle := include "execbay.caBundleSource" . }}
{{- if and (not $values.url) (or $values.endpoint $values.region $values.secretName) }}
{{- fail "snapshots has settings for a bucket, but no url." }}
{{- end }}
{{- $pod := include "execbay.podSettings" (list . "snapshots") | fromYaml }}
{{- /* A cluster that keeps servers to certain nodes has said so for the operator. */}}
{{- range list "nodeSelector" "tolerations" }}
{{- $_ := set $pod . (get $values . | default (get $.Values.operator .)) }}
{{- end }}
{{- with .Values.serverUser }}
{{- $_ := merge $pod.securityContext (dict "fsGroup" (int .) "fsGroupChangePolicy" "OnRootMismatch") }}
{{- end }}
{{- if not $values.url }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
  annotations:
    # Deleting it would delete every snapshot's bytes.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: {{ quote $values.volume.size }}}
  {{- with $values.volume.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "execbay.labels" . | nindent 4 }}
spec:
  # The store has one writer. Commands do not depend on it.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata: {{- include "execbay.podMetadata" (list . "snapshots" $selector dict) | nindent 6 }}
    spec:
      {{- toYaml $pod | nindent 6 }}
      volumes:
        {{- if not $values.url }}
        - {name: store, persistentVolumeClaim: {claimName: {{ $name }}}}
        {{- else if $bundle }}
        - {name: ca-bundle, configMap: {{ $bundle }}}
        {{- end }}
      containers:
        - name: snapshots
          {{- include "execbay.containerSettings" (list . "snapshots") | nindent 10 }}
          env:
            {{- include "execbay.env" . | nindent 12 }}
            - {name: EXECBAY_RELEASE_NAMESPACE, value: {{ quote .Release.Namespace }}}
            - {name: EXECBAY_DEPLOYMENT, value: {{ $name }}}
            - {name: EXECBAY_WORKSPACE_IMAGE, value: {{ include "execbay.workspaceImage" . | quote }}}
            - {name: EXECBAY_STORE_URL, value: {{ $values.url | default "file:///var/lib/snapshots" | quote }}}
            - {name: EXECBAY_MAX_SIZE, value: {{ quote $values.maxSize }}}
            {{- with $values.endpoint }}
            - {name: EXECBAY_ENDPOINT, value: {{ quote . }}}
            {{- end }}
            {{- with $values.region }}
            - {name: AWS_REGION, value: {{ quote . }}}
            {{- end }}
            {{- range $key := ternary (list) (list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY") (empty $values.secretName) }}
            - {name: {{ $key }}, valueFrom: {secretKeyRef: {name: {{ quote $values.secretName }}, key: {{ $key }}}}}
            {{- end }}
            {{- if and $values.url $bundle }}
            - {name: EXECBAY_CA_BUNDLE_FILE, value: /etc/execbay/ca-bundle/ca.crt}
            {{- end }}
          volumeMounts:
            {{- if not $values.url }}
            - {name: store, mountPath: /var/lib/snapshots}
            {{- else if $bundle }}
            - {name: ca-bundle, mountPath: /etc/execbay/ca-bundle, readOnly: true}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9090}
          # The port opens once the store has taken a write, so an install notices a store that can't be used.
          startupProbe:
            tcpSocket: {port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            tcpSocket: {port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
{{- end }}
